// With `IRON_CUDA_THROUGH_MSL` set, a DSL kernel reaches an NVIDIA GPU as the MSL that Iron emits.
// That tests the MSL at full size, and each of the two compilers against the other.
#pragma once

#include "runtime/msl/metal_program.h"

namespace iron::device::cuda {

bool is_through_msl();

/// Return a GPU as setups should see it: if need be, with an Apple GPU's memory, and no
/// architecture or winners
DeviceInfo as_setups_see(DeviceInfo gpu);

/// Return a DSL kernel that launches the program which its MSL became
std::shared_ptr<const Program> as_dsl_kernel(const Generated& generated,
                                             std::shared_ptr<const MetalProgram> program);

}  // namespace iron::device::cuda
