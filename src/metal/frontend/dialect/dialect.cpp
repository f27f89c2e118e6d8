#include "metal/frontend/dialect/dialect.h"

namespace iron::metal {

Dialect rewrite_dialect(Tokens& tokens, unsigned version) {
  Dialect dialect{remove_graphics_functions(tokens)};
  refuse_missing_words(tokens, version);
  dialect.has_other_coherence = rewrite_coherence(tokens);
  rewrite_attributes(tokens);
  rewrite_member_qualifiers(tokens);
  rewrite_address_spaces(tokens);
  rewrite_literals(tokens);
  rewrite_subscripts(tokens);
  return dialect;
}

}  // namespace iron::metal
