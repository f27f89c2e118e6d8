#pragma once

#include <iron/device.h>

#include <array>
#include <span>

#include "abi/launch_plan.h"

namespace iron::device::cuda {

/// The hidden parameter that describes a launch's views to TMA
class TensorMaps {
 public:
  /// Describe each of the plan's views that the engine can take. The kernel copies the rest itself.
  void* encode(const abi::LaunchPlan& plan, std::span<const Argument> arguments,
               void* const* parameters);

 private:
  alignas(abi::tensor_map_bytes)
      std::array<std::byte, (abi::max_tensor_maps + 1) * abi::tensor_map_bytes> bytes_;
};

}  // namespace iron::device::cuda
