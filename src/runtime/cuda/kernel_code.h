// Code for an NVIDIA GPU that need not be in this machine.
#pragma once

#include "compiler/generate.h"
#include "runtime/code_store.h"
#include "runtime/cuda/cuda_file.h"
#include "runtime/cuda/nvrtc.h"

namespace iron::device::cuda {

/// Whether `IRON_CUDA_SPECIALIZE` lets code be for only some launches
bool may_specialize();

/// Throws an `Error` if the kernel needs more shared memory than the GPU has
Generated generate_cuda(Specialization specialization, passes::CudaGpu gpu);

/// Do that, or make MSL if `IRON_CUDA_THROUGH_MSL` asks for it
Generated generate_for(Specialization specialization, passes::CudaGpu gpu);

/// Get what `compile` makes from a store. `name` is for the message if it lacks that.
std::string code_for(std::string_view name, const std::string& source,
                     const CompileOptions& options, const CodeStore& store);

std::string cubin_for(const emit::Source& source, int capability, const CodeStore& store);

/// Do the same for `compile_file`
FileKernel file_kernel_for(const detail::CudaSource& source, const Constants& constants,
                           int capability, const CodeStore& store);

}  // namespace iron::device::cuda
