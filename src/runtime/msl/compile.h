// Compiling Metal source through the cache.
#pragma once

#include <iron/const_value.h>
#include <iron/kernel.h>

#include "abi/metal.h"
#include "compiler/emit/emit.h"
#include "runtime/code_store.h"
#include "support/shared_library.h"

namespace iron::device {

/// Return the request for a kernel in a file, or for checking the file
abi::MetalRequest metal_request(abi::MetalTask task, const detail::MetalSource& source,
                                const Constants& constants = {});

/// Return the request for a DSL kernel's MSL
abi::MetalRequest metal_request(abi::MetalTask task, const emit::Source& source);

/// Compile every kernel of a file as far as finding its errors, which are in the reply
abi::MetalReply check_metal(const abi::MetalRequest& request, const KernelCache& cache);

/// Return a text that two requests share if they give a file's function constants the same values
std::string specialization_of(const abi::MetalRequest& request,
                              const std::vector<abi::MetalFunctionConstant>& declared);

/// Compile one kernel. Throws an `Error` if it is refused.
///
/// No process starts if the cache has it for the same options and function constants, and every
/// file that was read or sought is as it was then.
CompiledMetal compile_metal(abi::MetalRequest request, const KernelCache& cache);

struct HostLibrary {
  SharedLibrary library;
  abi::MetalKernel kernel;
  std::vector<abi::MetalFunctionConstant> constants;
};

/// Get a kernel for this machine from a store, and load it
HostLibrary compile_for_host(const abi::MetalRequest& request, const CodeStore& store);

}  // namespace iron::device
