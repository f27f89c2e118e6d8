// What a Metal kernel compiled to PTX and the runtime in runtime/cuda/ agree on.
//
// The kernel has one parameter: a `Launch`, and then the words of each of its own. Its blocks have
// one axis and whole warps, and threads past the end of their group leave at once.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "abi/metal.h"
#include "abi/metal_resources.h"

namespace iron::abi::ptx {

/// Return the kernel's name in PTX, which is what profilers show
inline std::string entry_symbol(const MetalKernel& kernel) {
  std::string symbol = "iron_";
  for (const char c : kernel.name) {
    const bool is_plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    symbol += is_plain ? c : '_';
  }
  return symbol;
}

/// `n * reciprocal >> reciprocal_shift` is `n / threads`, for any thread of a group
inline constexpr unsigned reciprocal_shift = 20;

struct Side {
  std::uint32_t threads;
  std::uint32_t reciprocal;
};

constexpr Side side_of(std::uint32_t threads) {
  return {threads, ((1U << reciprocal_shift) + threads - 1) / threads};
}

struct Axis {
  std::uint32_t first_group;  ///< A grid past CUDA's limits is launched in slices
  std::uint32_t groups;
  std::uint32_t threads;
  Side whole;
  Side last;  ///< Of the last group
};

struct Launch {
  std::array<Axis, 3> axes;
  std::uint64_t log;  ///< The address of a `Log`, if the kernel has messages
};

/// Of all threadgroup memory. It suits the widest access, so neighbouring ones can be merged.
inline constexpr std::uint64_t shared_alignment = 16;

/// Return how many 64-bit words a parameter takes
///
/// They hold a buffer's address, an offset in dynamic shared memory, a sampler or a descriptor.
inline std::size_t words_of(const MetalParameter& parameter) {
  if (!parameter.is_used || parameter.kind == MetalParameter::Kind::builtin) return 0;
  if (parameter.kind == MetalParameter::Kind::texture)
    return sizeof(TextureDescriptor) / sizeof(std::uint64_t);
  return parameter.rank ? sizeof(TensorDescriptor) / sizeof(std::uint64_t) : 1;
}

struct LogEntry {
  /// Any less is an `__iron_log_type`, for an argument of the thread's next message
  static constexpr std::uint32_t message = 3;

  std::array<std::uint32_t, 3> thread;  ///< In the grid
  std::uint32_t kind;
  std::uint64_t bits;  ///< An argument, or the number of one of the kernel's `messages`
};

/// `log_capacity` entries follow it
struct Log {
  std::uint64_t entries;  ///< Those that did not fit count too
  std::uint64_t failures;
  LogEntry first_failure;
};

inline constexpr std::uint64_t log_capacity = 1 << 16;

}  // namespace iron::abi::ptx
