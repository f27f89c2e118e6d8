#include "metal/frontend/omissions.h"

#include <clang/Basic/Diagnostic.h>
#include <clang/Lex/Lexer.h>
#include <llvm/Support/Regex.h>

#include "metal/frontend/checks/unsupported.h"
#include "metal/frontend/dialect/tokens.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

struct Declaration {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string name;
  bool is_function = false;
  bool is_kernel = false;
};

Declaration declaration_from(const Tokens& tokens, std::size_t begin) {
  if (tokens.is(begin, tok::kw_public, tok::kw_private, tok::kw_protected)) begin += 2;
  Declaration found{begin, begin, ""};
  bool is_named = false;
  std::size_t i = begin;
  for (; !tokens.is(i, tok::semi, tok::r_brace, tok::eof); i = tokens.after(i)) {
    if (tokens.is(i, tok::less)) i = tokens.after_angles(i).value_or(i + 1) - 1;
    found.is_kernel |= tokens.word(i) == "kernel" ||
                       (tokens.is(i, tok::l_square) && tokens.word(i + 2) == "kernel");
    if (tokens.is(i, tok::identifier) && !is_named) found.name = tokens.word(i);
    found.is_function |=
        !is_named && tokens.is(i, tok::l_paren) && !tokens.is(i - 1, tok::kw___attribute);
    is_named |= found.is_function || tokens.is(i, tok::l_brace, tok::equal, tok::colon);
    if (found.is_function && tokens.is(i, tok::l_brace) &&
        !tokens.is(tokens.after(i), tok::l_brace, tok::comma))
      break;
  }
  found.end = tokens.after(i);
  return found;
}

/// Return the function that holds a token, or else its declaration at program scope: without a
/// field, a struct would have another layout.
Declaration declaration_around(const Tokens& tokens, std::size_t index) {
  for (;; index = tokens.opener(index)) {
    if (!tokens.is_at_declaration_level(index)) continue;
    const Declaration found = declaration_from(tokens, tokens.statement_start(index));
    if (found.is_function || tokens.enclosure(index) == Enclosure::file) return found;
  }
}

}  // namespace

void Omissions::apply(Tokens& tokens) {
  tokens_ = &tokens;
  applied_ = spans_.size();
  for (const auto& [begin, end] : spans_) tokens.erase(begin, end);
}

std::optional<std::string> Omissions::refusal_behind(const clang::StoredDiagnostic& error) const {
  static const llvm::Regex unknown(
      "^(use of undeclared identifier|unknown type name|no [a-z]+ named|expected namespace name|"
      "no matching (member )?function)");
  const clang::FullSourceLoc& location = error.getLocation();
  if (location.isInvalid() || !unknown.match(error.getMessage())) return std::nullopt;
  llvm::SmallString<32> buffer;
  const std::string name =
      clang::Lexer::getSpelling(location.getSpellingLoc(), buffer, location.getManager(), {}).str();
  if (const auto omitted = refusals_.find(name); omitted != refusals_.end())
    return formatted("{}, which '{}' needs", omitted->second, name);
  // These are also everyday names for variables and fields.
  const bool is_value =
      error.getMessage().starts_with("use of") ||
      (error.getMessage().starts_with("no member") && !error.getMessage().contains("in namespace"));
  if (error.getMessage().starts_with("no matching") ||
      (is_value && llvm::is_contained({"position", "object", "ray", "vertex_id"}, name)))
    return std::nullopt;
  return refusal_of_name(name);
}

bool Omissions::learn(const clang::StoredDiagnostic& error) {
  const std::optional<std::string> refusal = refusal_behind(error);
  const auto index =
      refusal && tokens_ != nullptr ? tokens_->index_at(error.getLocation()) : std::nullopt;
  if (!refusal || !index) return false;
  const Declaration declaration = declaration_around(*tokens_, *index);
  if (declaration.is_kernel || *index >= declaration.end) return false;
  spans_.emplace(declaration.begin, declaration.end);
  if (!tokens_->is(declaration.begin + 1, tok::kw_namespace))
    refusals_.emplace(declaration.name, refusal->substr(0, refusal->find(", which '")));
  return has_unapplied();
}

}  // namespace iron::metal
