#include "runtime/cuda/clock_monitor.h"

#include <iron/error.h>

namespace iron::device::cuda {
namespace {

// Values are those of nvml.h.
constexpr int multiprocessor_clock = 1;
constexpr std::uint64_t power_or_heat = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;

// Any heavy kernel meets the power cap and loses a little speed, which is part of its real time.
constexpr double least_share_of_top_clock = 0.75;

struct Nvml {
  SharedLibrary library;
  Call<> init{library, "nvmlInit_v2"};
  Call<const char*, void**> find_device{library, "nvmlDeviceGetHandleByPciBusId_v2"};
  Call<void*, int, unsigned*> clock{library, "nvmlDeviceGetClockInfo"};
  Call<void*, int, unsigned*> max_clock{library, "nvmlDeviceGetMaxClockInfo"};
  Call<void*, std::uint64_t*> slowed_by{library, "nvmlDeviceGetCurrentClocksThrottleReasons"};
};

const Nvml* loaded_nvml() {
  static const Nvml* const nvml = []() -> const Nvml* {  // Never unloaded, like the driver.
    try {
      return new Nvml{SharedLibrary({"libnvidia-ml.so.1"})};
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return nvml;
}

}  // namespace

ClockMonitor::ClockMonitor(const Gpu& gpu) {
  const Nvml* nvml = loaded_nvml();
  const bool answers = nvml != nullptr && nvml->init.attempt() &&
                       nvml->find_device.attempt(gpu.bus_id().c_str(), &device_) &&
                       nvml->max_clock.attempt(device_, multiprocessor_clock, &max_megahertz_);
  if (!answers) device_ = nullptr;
}

std::optional<ClockReading> ClockMonitor::read() const {
  unsigned megahertz = 0;
  if (device_ == nullptr ||
      !loaded_nvml()->clock.attempt(device_, multiprocessor_clock, &megahertz))
    return std::nullopt;
  // A clock that the owner has locked low is steady, and so is no reason to discard a sample.
  std::uint64_t reasons = 0;
  return ClockReading{megahertz, megahertz < least_share_of_top_clock * max_megahertz_ &&
                                     loaded_nvml()->slowed_by.attempt(device_, &reasons) &&
                                     (reasons & power_or_heat) != 0};
}

}  // namespace iron::device::cuda
