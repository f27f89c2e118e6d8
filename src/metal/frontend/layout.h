// What the types of a kernel's parameters hold.
#pragma once

#include <clang/AST/Type.h>

#include <optional>

#include "abi/metal.h"

namespace iron::metal {

class Compiler;

struct Numbers {
  DType dtype = f32;
  unsigned components = 1;
};

/// Describe a scalar, an enumeration or a vector
std::optional<Numbers> as_numbers(clang::QualType type);

/// Describe a pointer, reference, texture, sampler or tensor that the host binds, but for its index
std::optional<abi::MetalParameter> as_resource(Compiler& compiler,
                                               const clang::ValueDecl& declaration,
                                               clang::QualType type, const std::string& name);

}  // namespace iron::metal
