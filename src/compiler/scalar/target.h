// What code is being made for.
#pragma once

#include <cstddef>
#include <cstdint>

namespace iron::passes {

enum class Target : std::uint8_t { cuda, cpu, msl };

/// What tiles may use of an NVIDIA GPU. The default suits every one that Iron supports.
struct CudaGpu {
  int capability = 80;                  ///< 90 is sm_90
  std::size_t shared_bytes = 99 << 10;  ///< The most for one group
  unsigned multiprocessors = 132;       ///< Only code for an example launch depends on this

  /// Whether it has `wgmma`, which the generations on either side lack
  bool is_hopper() const { return capability == 90; }
};

/// The threadgroup memory of every Apple GPU
inline constexpr std::size_t metal_shared_bytes = 32 << 10;

}  // namespace iron::passes
