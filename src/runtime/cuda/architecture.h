// Choosing the NVIDIA architecture that tiles are lowered for.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/scalar/target.h"

namespace iron::device::cuda {

/// Describe an architecture such as "sm_90", or throw an `Error` that lists those that Iron knows
passes::CudaGpu architecture_named(std::string_view name);

/// Return the multiprocessors of the best-known card of one of those, such as 132 for an H100
unsigned usual_multiprocessors(int capability);

/// Return the one that `IRON_CUDA_ARCH` names, if that is set
std::optional<passes::CudaGpu> requested_architecture();

}  // namespace iron::device::cuda
