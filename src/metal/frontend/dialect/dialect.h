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

/// What the tokens said that the tree cannot
struct Dialect {
  std::vector<GraphicsFunction> graphics_functions;
  bool has_other_coherence = false;  ///< `coherent` on anything but a kernel's parameter
};

/// Afterwards, an explicit instantiation of a kernel only declares it.
Dialect rewrite_dialect(Tokens& tokens, unsigned version);

/// Refuse the keywords that Metal lacks, and the names that came after this version of it
void refuse_missing_words(const Tokens& tokens, unsigned version);

/// Mark kernels' parameters that are `coherent`, and erase the word. Return whether it is
/// elsewhere.
bool rewrite_coherence(Tokens& tokens);

/// Erase graphics functions. Runs before any other edit.
std::vector<GraphicsFunction> remove_graphics_functions(Tokens& tokens);

/// Rewrite `kernel` and the attributes in double brackets
void rewrite_attributes(Tokens& tokens);

/// Rewrite the address spaces that follow the parameters of member functions
void rewrite_member_qualifiers(Tokens& tokens);

/// Rewrite the remaining address spaces. Runs after attributes and member qualifiers.
void rewrite_address_spaces(Tokens& tokens);

/// Whether the source gives an address space to what this `*`, `&` or `&&` points or refers to
bool has_written_space(const Tokens& tokens, std::size_t sigil);

/// Rewrite numbers and strings. Runs after attributes.
void rewrite_literals(Tokens& tokens);

void rewrite_subscripts(Tokens& tokens);

}  // namespace iron::metal
