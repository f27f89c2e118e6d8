// One launch of an Arm kernel, as the tests and the program that runs under qemu both map it.
#pragma once

#include <array>
#include <cstdint>

namespace iron::testing {

/// What the program prints whenever it can take a launch
inline constexpr const char* ready_line = "<ready>";

/// The start of the file. The tensors follow.
struct LaunchFile {
  struct Parameter {
    std::uint64_t word;  ///< A scalar, or where a tensor starts in the file
    std::uint64_t is_tensor;
  };

  std::array<std::uint32_t, 6> sizes;
  std::array<std::uint32_t, 4> failure;
  std::array<Parameter, 64> parameters;
};

}  // namespace iron::testing
