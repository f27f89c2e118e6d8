// Code for an NVIDIA GPU that need not be in this machine. A running bundle has it all ready.
#pragma once

#include "compiler/generate.h"
#include "runtime/cache.h"
#include "runtime/cuda/cuda_file.h"
#include "runtime/cuda/nvrtc.h"

namespace iron::runtime::cuda {

/// Throws an `Error` if the kernel needs more shared memory than the GPU has
Generated generate_for(const Kernel& kernel, Specialization specialization, passes::CudaGpu gpu);

/// Do as `compile` does. `name` is for the message if a bundle lacks it.
std::string code_for(std::string_view name, const std::string& source,
                     const CompileOptions& options, const KernelCache& cache);

std::string cubin_for(const emit::Source& source, int capability, const KernelCache& cache);

/// Do as `compile_file` does
FileKernel file_kernel_for(const detail::CudaSource& source, const Constants& constants,
                           int capability, const KernelCache& cache);

}  // namespace iron::runtime::cuda
