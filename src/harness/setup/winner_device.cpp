#include "harness/setup/winner_device.h"

#include <algorithm>

#include "runtime/cuda/architecture.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::runner {
namespace {

std::size_t shared_bytes_of(const std::string& architecture) {
  try {
    return device::cuda::architecture_named(architecture).shared_bytes;
  } catch (const Error&) {
    return passes::CudaGpu().shared_bytes;  // A GPU runs kernels before Iron knows its name.
  }
}

}  // namespace

// The hardware is "NAME, sm_90, 132 multiprocessors" or "NAME, 2 cores, AVX2".
DeviceInfo device_of(const detail::StoredWinner& winner) {
  DeviceInfo device{winner.device, winner.hardware, true,
                    winner.device == "cuda" || winner.device == "metal", 1};
  for (const std::string& part : split(winner.hardware, ',')) {
    const std::vector<std::string> words = split(trim(part), ' ');
    if (words.size() == 1 && words[0].starts_with("sm_")) device.architecture = words[0];
    if (words.size() != 2) continue;
    if (const auto count = parse_natural(words[0]))
      device.processors = std::max(static_cast<unsigned>(*count), 1U);
  }
  if (device.name != "cpu") {
    device.shared_bytes = device.architecture.empty() ? passes::metal_shared_bytes
                                                      : shared_bytes_of(device.architecture);
  }
  return device;
}

DeviceInfo absent_gpu(const passes::CudaGpu& gpu, const Path& tuning_file) {
  const std::string architecture = formatted("sm_{}", gpu.capability);
  const Winners winners = detail::load_if_present(tuning_file);
  for (const detail::StoredWinner& winner : detail::Access::data(winners).all()) {
    if (DeviceInfo device = device_of(winner); device.architecture == architecture) return device;
  }
  const unsigned count = device::cuda::usual_multiprocessors(gpu.capability);
  return {"cuda",      formatted("an NVIDIA GPU, {}, {} multiprocessors", architecture, count),
          true,        true,
          count,       gpu.shared_bytes,
          architecture};
}

bool may_serve(const detail::StoredWinner& winner, const DeviceInfo& device) {
  return winner.hardware == detail::hardware_of(device) ||
         (!device.architecture.empty() && device_of(winner).architecture == device.architecture);
}

}  // namespace iron::runner
