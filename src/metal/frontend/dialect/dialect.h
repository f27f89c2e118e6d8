// Rewrites Metal's tokens as C++ with numbered address spaces. `rewrite_dialect` lists the steps.
//
// An attribute `[[name(arguments)]]` becomes an annotation "msl.name", which ast.h reads back.
#pragma once

#include <string>
#include <vector>

#include "metal/frontend/dialect/tokens.h"

namespace iron::metal {

/// A vertex, fragment or other function that is no kernel. It is left out of the parse.
struct GraphicsFunction {
  std::string name;
  std::string stage;
  clang::SourceLocation location;
};

/// Afterwards, an explicit instantiation of a kernel only declares it.
std::vector<GraphicsFunction> rewrite_dialect(Tokens& tokens);

/// Erase graphics functions. Runs before any other edit.
std::vector<GraphicsFunction> remove_graphics_functions(Tokens& tokens);

/// Rewrite `kernel` and the attributes in double brackets
void rewrite_attributes(Tokens& tokens);

/// Rewrite the address spaces that follow the parameters of member functions
void rewrite_member_qualifiers(Tokens& tokens);

/// Rewrite the remaining address spaces. Runs after attributes and member qualifiers.
void rewrite_address_spaces(Tokens& tokens);

/// Rewrite numbers and strings. Runs after attributes.
void rewrite_literals(Tokens& tokens);

}  // namespace iron::metal
