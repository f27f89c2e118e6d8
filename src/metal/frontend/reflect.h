#pragma once

#include "abi/metal.h"
#include "metal/frontend/catalog.h"
#include "metal/frontend/frontend.h"

namespace iron::metal {

class Compiler;

struct Reflection {
  abi::MetalKernel kernel;
  std::vector<Destination> destinations;  ///< One for each of its parameters
};

/// Describe an instantiated kernel, and report what is wrong with its parameters
///
/// The bindings and built-ins at program scope that it uses follow its own.
Reflection reflect(Compiler& compiler, const Catalog::Kernel& kernel,
                   const std::vector<const clang::VarDecl*>& globals);

}  // namespace iron::metal
