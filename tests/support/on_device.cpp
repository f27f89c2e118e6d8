#include "tests/support/on_device.h"

#include <map>

#include "runtime/backend.h"

namespace iron::testing {

void OnDevice::SetUp() {
  const DeviceInfo info = runtime::describe_device(GetParam());
  if (!info.available) GTEST_SKIP() << GetParam() << " is unavailable: " << info.description;
}

const Device& OnDevice::device() {
  static std::map<std::string, Device> opened;
  if (!opened.contains(GetParam())) opened.emplace(GetParam(), Device::open(GetParam()));
  return opened.at(GetParam());
}

void OnDevice::run(const Kernel& kernel, const Grid& grid,
                   std::initializer_list<Argument> arguments, const Constants& constants) {
  device().compile(kernel, grid, constants).launch(grid, arguments);
  device().synchronize();
}

}  // namespace iron::testing
