// What a generated kernel takes of a GPU, from the assembler's report. None of this needs a GPU.
#pragma once

#include <iron/resources.h>

#include <string_view>

#include "compiler/emit/emit.h"
#include "compiler/scalar/target.h"
#include "runtime/code_store.h"

namespace iron::device::cuda {

/// Compile for an architecture, such as 90 for sm_90. Throws an `Error` if NVRTC is missing.
Resources resources_of(const emit::Source& source, int capability, const CodeStore& store);

/// Read what `ptxas -v` says of the plan's entry, or throw an `Error` if it says nothing
Resources read_report(std::string_view report, const abi::LaunchPlan& plan, int capability);

/// Return what `IRON_CUDA_ARCH` names, or else the first GPU, or an H100 if there is none
passes::CudaGpu likely_gpu();

}  // namespace iron::device::cuda
