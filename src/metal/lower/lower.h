// From clang's IR to code that runs.
#pragma once

#include "abi/metal.h"
#include "metal/frontend/frontend.h"

namespace iron::metal {

/// Write the shared library that the request asks for, and mark the reply's unused parameters
///
/// Throws an `Error`: `usage` for a missing or unfit function constant, and `compile` for code that
/// cannot run.
void lower_to_host(Translation translation, const abi::MetalRequest& request,
                   abi::MetalReply& reply);

}  // namespace iron::metal
