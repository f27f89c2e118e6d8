#include "runtime/cuda/requirements.h"

#include "runtime/cuda/nvrtc.h"
#include "support/errors.h"

namespace iron::device::cuda {
namespace {

constexpr int oldest_capability = 80;

// Code for one architecture has that one's instructions and shared memory, and suits no other.
Gpu checked_gpu(int ordinal, const CodeTarget* target) {
  const Gpu gpu(ordinal);
  const int capability = gpu.capability();
  if (target != nullptr ? capability != target->capability : capability < oldest_capability)
    throw system_error("this machine's {} is sm_{}", gpu.name(), capability);
  if (target != nullptr) require_driver(driver_version(), target->driver);
  return gpu;
}

Gpu suitable_gpu(int ordinal, const CodeTarget* target) {
  try {
    return checked_gpu(ordinal, target);
  } catch (const Error& here) {
    if (target == nullptr) {
      throw system_error("Iron needs sm_{} or later and a driver for {} or later, but {}",
                         oldest_capability, release_name(oldest_driver), here.what());
    }
    throw system_error("this bundle needs an sm_{} GPU and a driver for {} or later, but {}",
                       target->capability, release_name(target->driver), here.what());
  }
}

}  // namespace

Gpu require_gpu(int ordinal, const CodeStore& store) {
  const CodeTarget* target = store.target_for("cuda");
  const Gpu gpu = suitable_gpu(ordinal, target);
  if (target == nullptr && driver_version() < driver_for_nvrtc()) {
    throw system_error(
        "{} needs a driver for {} or later, but this machine's is for {}: update it, or set "
        "IRON_NVRTC to an older NVRTC",
        compiler_name(store), release_name(driver_for_nvrtc()), release_name(driver_version()));
  }
  return gpu;
}

std::string compiler_name(const CodeStore& store) {
  const CodeTarget* target = store.target_for("cuda");
  return target != nullptr ? target->compiler : "NVRTC " + nvrtc_version();
}

// A cubin loads on every driver of its toolkit's major release.
int driver_for_nvrtc() { return 1000 * std::stoi(nvrtc_version()); }

}  // namespace iron::device::cuda
