// Whether this machine's GPU and driver suit Iron, or code that was compiled ahead of time.
#pragma once

#include <string>

#include "runtime/code_store.h"
#include "runtime/cuda/context.h"

namespace iron::device::cuda {

/// Return the GPU, or throw an `Error` that says both what is needed and what is here
Gpu require_gpu(int ordinal, const CodeStore& store);

/// Return "NVRTC 13.0", for this machine's or for the one that made the store's code
std::string compiler_name(const CodeStore& store);

/// Return the oldest driver that loads what this machine's NVRTC makes
int driver_for_nvrtc();

}  // namespace iron::device::cuda
