#include <llvm/ADT/StringExtras.h>

#include "metal/frontend/dialect/dialect.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

void rewrite_number(Tokens& tokens, std::size_t index) {
  const std::string lower = llvm::StringRef(tokens.spelling(index)).lower();
  llvm::StringRef digits = lower;
  const bool is_hexadecimal = digits.starts_with("0x");
  if (digits.find_first_of(is_hexadecimal ? "p" : ".e") == llvm::StringRef::npos) {
    // There is no `long long`, and no overload for it.
    if (digits.contains("ll")) tokens.replace(index, replace_all(lower, "ll", "l"));
  } else if (digits.consume_back("bf")) {
    tokens.replace(index, formatted("static_cast<__bf16>({}f)", digits.str()));
  } else if (digits.consume_back("h")) {
    tokens.replace(index, digits.str() + "f16");
  } else if (digits.ends_with("l")) {
    tokens.refuse(index, "'long double' is not supported in Metal");
  } else if (!digits.ends_with("f") && !digits.ends_with("f16")) {
    tokens.replace(index, lower + "f");
  }
}

/// Whether a string stands for its address, and not for its characters or as part of the syntax
bool is_pointer(const Tokens& tokens, std::size_t string) {
  if (tokens.is(string - 1, tok::equal)) return !tokens.is(string - 2, tok::r_square);
  if (!tokens.is(string - 1, tok::l_paren, tok::comma, tok::kw_return, tok::question, tok::colon))
    return false;
  for (std::size_t i = string; tokens.enclosure(i) == Enclosure::round; i = tokens.opener(i)) {
    const std::size_t before = tokens.opener(i) - 1;
    if (tokens.is(before, tok::kw_static_assert, tok::kw_sizeof, tok::kw___attribute,
                  tok::kw_asm) ||
        tokens.enclosure(before) == Enclosure::square ||
        tokens.word(before).starts_with("__builtin"))
      return false;
  }
  return tokens.enclosure(string) == Enclosure::round || !tokens.is(string - 1, tok::comma);
}

/// A string is in `constant` memory.
void rewrite_string(Tokens& tokens, std::size_t first) {
  if (!is_pointer(tokens, first)) return;
  std::size_t last = first;
  while (tokens.is(last + 1, tok::string_literal)) ++last;
  tokens.insert_before(first, "((const __attribute__((address_space(4))) char*)");
  tokens.insert_after(last, ")");
}

}  // namespace

void rewrite_literals(Tokens& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_metal(i)) continue;
    if (tokens.is(i, tok::numeric_constant)) rewrite_number(tokens, i);
    if (tokens.is(i, tok::string_literal)) rewrite_string(tokens, i);
  }
}

}  // namespace iron::metal
