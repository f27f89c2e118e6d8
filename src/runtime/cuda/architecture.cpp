#include "runtime/cuda/architecture.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "support/errors.h"

namespace iron::device::cuda {
namespace {

struct Architecture {
  passes::CudaGpu gpu;
  unsigned multiprocessors;
};

// The shared memory that one group may ask for is from the CUDA programming guide's tables, and
// from CCCL's arch_traits.h.
constexpr std::array<Architecture, 10> known{{{{80, 163 << 10}, 108},   // A100
                                              {{86, 99 << 10}, 82},     // RTX 3090
                                              {{87, 163 << 10}, 16},    // Jetson AGX Orin
                                              {{89, 99 << 10}, 128},    // RTX 4090
                                              {{90, 227 << 10}, 132},   // H100 SXM
                                              {{100, 227 << 10}, 148},  // B200
                                              {{103, 227 << 10}, 148},  // B300
                                              {{110, 227 << 10}, 20},   // Jetson Thor
                                              {{120, 99 << 10}, 170},   // RTX 5090
                                              {{121, 99 << 10}, 48}}};  // GB10

}  // namespace

passes::CudaGpu architecture_named(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& [gpu, multiprocessors] : known) {
    if (names.emplace_back(formatted("sm_{}", gpu.capability)) == name) return gpu;
  }
  throw usage_error("a CUDA architecture is one of {}, and not '{}'", join(names), name);
}

unsigned usual_multiprocessors(int capability) {
  const auto* found =
      std::ranges::find(known, capability, [](const auto& one) { return one.gpu.capability; });
  if (found == known.end()) throw internal_error("sm_{} is not a known architecture", capability);
  return found->multiprocessors;
}

std::optional<passes::CudaGpu> requested_architecture() {
  const char* name = std::getenv("IRON_CUDA_ARCH");
  return name != nullptr && *name != '\0' ? std::optional(architecture_named(name)) : std::nullopt;
}

}  // namespace iron::device::cuda
