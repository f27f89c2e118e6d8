#include "harness/process/device_choice.h"

#include <algorithm>

#include "harness/job/output.h"
#include "runtime/backend.h"
#include "runtime/store/open_store.h"
#include "runtime/tuning/winners.h"
#include "support/text.h"

namespace iron::runner {
namespace {

// A bundle on the wrong machine must say so, and not fall back on another of its devices.
std::vector<std::string> default_devices(const device::CodeStore& store, bool is_test) {
  std::vector<std::string> names;
  for (const device::CodeTarget& target : store.targets()) names.push_back(target.device);
  if (is_test) return names;
  std::erase(names, "sim");
  if (names.size() > 1) std::erase(names, "cpu");
  return names;
}

}  // namespace

std::vector<DeviceInfo> select_devices(const std::vector<std::string>& named, bool is_test) {
  std::vector<DeviceInfo> devices;
  const auto add = [&](const DeviceInfo& device) {
    if (std::ranges::find(devices, device.name, &DeviceInfo::name) == devices.end())
      devices.push_back(device);
  };
  const auto store = device::open_code_store();
  if (named.empty() && store->is_precompiled()) {
    for (const std::string& name : default_devices(*store, is_test))
      add(device::require_device(name));
  } else if (named.empty()) {
    add(device::require_device(device::best_device_name()));
    if (const DeviceInfo sim = device::describe_device("sim"); is_test && sim.available) add(sim);
  }
  for (const std::string& name : named) {
    if (name != "all") {
      add(device::require_device(name));
      continue;
    }
    for (const DeviceInfo& device : Device::list()) {
      // A time on the simulator says nothing about a kernel, and is long in coming.
      if (device.available && (is_test || device.name != "sim")) add(device);
    }
  }
  if (devices.empty())  // This says why there is none.
    add(device::require_device(store->is_precompiled() ? store->targets().front().device : "cpu"));
  return devices;
}

void warn_of_differences(const std::vector<std::string>& named) {
  const bool wants_all = std::ranges::count(named, "all") > 0;
  const auto store = device::open_code_store();
  for (const device::CodeTarget& target : store->targets()) {
    const DeviceInfo here = device::describe_device(target.device);
    if (!here.available && wants_all) {
      send(events::Warning{{}, formatted("{} is left out: {}", here.name, here.description)});
    } else if (here.available && here.is_gpu && here.processors != target.processors) {
      send(events::Warning{
          {},
          formatted("this bundle's kernels were chosen for {}, and may not be the fastest for {}",
                    target.hardware, detail::hardware_of(here))});
    }
  }
}

}  // namespace iron::runner
