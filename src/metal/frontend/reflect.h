#pragma once

#include "abi/metal.h"
#include "metal/frontend/catalog.h"

namespace iron::metal {

class Compiler;

/// Describe an instantiated kernel, and report what is wrong with its parameters
abi::MetalKernel reflect(Compiler& compiler, const Catalog::Kernel& kernel);

}  // namespace iron::metal
