#pragma once

#include "runtime/msl/compile.h"

namespace iron::device::cuda {

// These compile Metal to PTX, and need no GPU and no driver.
CompiledMetal compile_for_gpu(const detail::MetalSource& source, const Constants& constants,
                              int capability, const CodeStore& store);
CompiledMetal compile_for_gpu(const emit::Source& msl, int capability, const CodeStore& store);

}  // namespace iron::device::cuda
