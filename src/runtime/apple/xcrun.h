// Apple's compiler, which `xcrun metal` runs.
#pragma once

#include <span>

#include "abi/metal.h"
#include "compiler/emit/emit.h"
#include "runtime/cache.h"

namespace iron::device::apple {

/// Return its name and version, or throw an `Error` that says why it cannot be run
std::string compiler_version();

/// Return the metallib of a DSL kernel's MSL. Throws an `Error` if the compiler refuses it.
std::string compile_metallib(const emit::Source& source, const KernelCache& cache);

/// Do the same for the file of a request. `inputs` and `linked` are from iron-metal's reply to it.
std::string compile_metallib(const abi::MetalRequest& request,
                             std::span<const abi::MetalInput> inputs,
                             std::span<const std::string> linked, const KernelCache& cache);

}  // namespace iron::device::apple
