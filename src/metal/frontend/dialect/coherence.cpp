// Memory is always coherent here. Only the checker needs to know where the source says so.
#include "metal/frontend/dialect/dialect.h"
#include "metal/frontend/spaces.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

/// Return how many tokens the qualifier here has, or 0 if the word is only a name
std::size_t qualifier_length(const Tokens& tokens, std::size_t index) {
  if (!tokens.is_metal(index) || tokens.word(index) != "coherent") return 0;
  if (tokens.is(index + 1, tok::l_paren) && tokens.is(index + 3, tok::r_paren) &&
      (tokens.word(index + 2) == "system" || space_named(tokens.word(index + 2))))
    return 4;
  return tokens.word(index + 1) == "device" || tokens.word(index - 1) == "device" ? 1 : 0;
}

bool is_in_kernels_parameters(const Tokens& tokens, std::size_t index) {
  const std::size_t list = tokens.opener(index);
  if (tokens.enclosure(index) != Enclosure::round || tokens.enclosure(list) != Enclosure::file)
    return false;
  for (std::size_t i = tokens.statement_start(list); i < list; ++i)
    if (tokens.word(i) == "kernel") return true;
  return false;
}

}  // namespace

bool rewrite_coherence(Tokens& tokens) {
  bool is_elsewhere = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::size_t length = qualifier_length(tokens, i);
    if (length == 0) continue;
    const bool is_wide = length == 1 || tokens.word(i + 2) != "threadgroup";
    tokens.erase(i, i + length);
    if (!is_wide) continue;
    if (is_in_kernels_parameters(tokens, i))
      tokens.replace(i, "__attribute__((annotate(\"msl.coherent\")))");
    else
      is_elsewhere = true;
  }
  return is_elsewhere;
}

}  // namespace iron::metal
