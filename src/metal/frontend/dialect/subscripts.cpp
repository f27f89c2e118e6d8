// Metal 4 lets a tensor take `t[i, j]`, which to C++17 is one subscript with a comma in it.
#include "metal/frontend/dialect/dialect.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

bool opens_subscripts(const Tokens& tokens, std::size_t index) {
  if (!tokens.is_metal(index) || tokens.is_erased(index) || !tokens.is(index, tok::l_square) ||
      !tokens.is(index - 1, tok::identifier, tok::r_paren, tok::r_square))
    return false;
  for (std::size_t i = index + 1; i + 1 < tokens.after(index); i = tokens.after(i))
    if (tokens.is(i, tok::comma)) return true;
  return false;
}

}  // namespace

void rewrite_subscripts(Tokens& tokens) {
  bool has_tensors = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    has_tensors |= tokens.is_metal(i) && tokens.word(i) == "tensor";
    if (!has_tensors || !opens_subscripts(tokens, i)) continue;
    tokens.insert_after(i, "__iron_subscript(");
    tokens.insert_before(tokens.after(i) - 1, ")");
  }
}

}  // namespace iron::metal
