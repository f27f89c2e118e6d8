// What the types of a kernel's parameters hold.
#pragma once

#include <clang/AST/Type.h>

#include <optional>

#include "abi/metal.h"

namespace iron::metal {

struct Numbers {
  DType dtype = f32;
  unsigned components = 1;
};

/// Describe a scalar, an enumeration or a vector
std::optional<Numbers> as_numbers(clang::QualType type);

/// Fill in a parameter's element, dtype, components, size and fields. What the host could not fill
/// with plain bytes is refused.
void describe_element(const clang::ParmVarDecl& declaration, clang::QualType type,
                      abi::MetalParameter& parameter);

}  // namespace iron::metal
