#include "metal/frontend/dialect/dialect.h"

#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

void refuse_what_metal_lacks(const Tokens& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_metal(i)) continue;
    const bool is_lacking =
        tokens.is(i, tok::kw_double, tok::kw_goto, tok::kw_new, tok::kw_virtual, tok::kw_asm,
                  tok::kw_thread_local, tok::kw_dynamic_cast, tok::kw_typeid, tok::kw_throw,
                  tok::kw_try, tok::kw___int128) ||
        (tokens.is(i, tok::kw_delete) && !tokens.is(i - 1, tok::equal));
    if (is_lacking) tokens.refuse(i, formatted("'{}' is not supported in Metal", tokens.word(i)));
    if (tokens.is(i, tok::kw_long) && tokens.is(i + 1, tok::kw_long))
      tokens.refuse(i, "'long long' is not supported in Metal, whose 'long' has 64 bits");
  }
}

}  // namespace

std::vector<GraphicsFunction> rewrite_dialect(Tokens& tokens) {
  std::vector<GraphicsFunction> graphics = remove_graphics_functions(tokens);
  refuse_what_metal_lacks(tokens);
  rewrite_attributes(tokens);
  rewrite_member_qualifiers(tokens);
  rewrite_address_spaces(tokens);
  rewrite_literals(tokens);
  return graphics;
}

}  // namespace iron::metal
