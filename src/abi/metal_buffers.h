// Which of Metal's buffers holds each parameter of a DSL kernel.
#pragma once

#include <optional>

#include "abi/launch_plan.h"

namespace iron::abi {

inline constexpr std::size_t max_metal_buffers = 31;

/// One parameter, or two 32-bit scalars as the low and the high half of a `ulong`
struct MetalBuffer {
  std::uint32_t parameter;
  std::optional<std::uint32_t> high_half = std::nullopt;
};

/// Return a buffer for each parameter. If those are too many, its 32-bit scalars go in pairs.
inline std::vector<MetalBuffer> metal_buffers(const std::vector<Parameter>& parameters) {
  std::vector<MetalBuffer> buffers;
  std::optional<std::size_t> unpaired;
  for (std::uint32_t place = 0; place < parameters.size(); ++place) {
    const bool may_pair = parameters.size() > max_metal_buffers && !parameters[place].is_tensor &&
                          bits_of(parameters[place].dtype) == 32;
    if (may_pair && unpaired) {
      buffers[*unpaired].high_half = place;
      unpaired.reset();
      continue;
    }
    if (may_pair) unpaired = buffers.size();
    buffers.push_back({place});
  }
  return buffers;
}

}  // namespace iron::abi
