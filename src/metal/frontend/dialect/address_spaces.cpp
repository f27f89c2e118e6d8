#include "metal/frontend/dialect/dialect.h"
#include "metal/frontend/spaces.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

/// Step over one part of a type: a token, template arguments, `decltype(...)` or attributes
std::size_t after_type_part(const Tokens& tokens, std::size_t index) {
  if (tokens.is(index, tok::less)) return tokens.after_angles(index).value_or(index + 1);
  if (tokens.is(index, tok::kw_decltype, tok::kw_typeof)) return tokens.after(index + 1);
  return std::max(tokens.after_attributes(index), index + 1);
}

/// Return where a declarator's name ends, or where its first `*` or `&` is
std::size_t end_of_plain_declarator(const Tokens& tokens, std::size_t index) {
  while (!tokens.word(index).empty() || tokens.is(index, tok::coloncolon, tok::less) ||
         tokens.after_attributes(index) != index)
    index = after_type_part(tokens, index);
  return index;
}

/// Make `threadgroup T x = value;` a declaration and then a store, by every thread that gets there
void split_initialiser(Tokens& tokens, std::size_t name) {
  std::size_t start = name + 1;
  while (tokens.is(start, tok::l_square)) start = tokens.after(start);
  if (!tokens.is(start, tok::equal, tok::l_brace, tok::l_paren)) return;
  std::size_t end = start;
  while (!tokens.is(end, tok::semi, tok::comma, tok::r_brace, tok::eof)) end = tokens.after(end);
  if (!tokens.is(name, tok::identifier) || !tokens.is(end, tok::semi)) return;
  tokens.insert_before(
      start, formatted("; {{ const __typeof_unqual__({}) __iron_value", tokens.word(name)));
  tokens.insert_after(end, formatted("__iron_initialise({}, __iron_value); }}", tokens.word(name)));
}

/// Give static storage to a local variable that is itself in threadgroup memory, as clang demands
void make_local_static(Tokens& tokens, std::size_t keyword) {
  const std::size_t start = tokens.statement_start(keyword);
  std::size_t position = keyword;
  std::size_t i = start;
  for (; i < keyword; i = after_type_part(tokens, i)) {
    if (tokens.is(i, tok::kw_typedef, tok::kw_using, tok::kw_static, tok::equal, tok::l_paren))
      return;
    if (tokens.is(i, tok::star)) position = tokens.after_attributes(start);
  }
  if (i != keyword) return;  // It is in a template's arguments.

  const std::size_t end = end_of_plain_declarator(tokens, keyword);
  const std::size_t mark = tokens.is(end, tok::l_paren) ? end + 1 : end;
  if (tokens.is(mark, tok::star, tok::amp, tok::ampamp)) return;
  for (i = keyword; i < end; ++i)
    if (tokens.is(i, tok::kw_static, tok::kw_typedef)) return;
  if (tokens.word(keyword) == "constant")
    return tokens.refuse(
        keyword,
        "a local variable cannot be in the constant address space: move it to program scope");
  tokens.insert_before(position, "static");
  split_initialiser(tokens, end - 1);
}

bool follows_type(const Tokens& tokens, std::size_t index) {
  do --index;
  while (tokens.is(index, tok::kw_const, tok::kw_volatile) || space_named(tokens.word(index)));
  return !tokens.is(index, tok::l_paren, tok::comma);
}

/// Turn the parameter `constant int s[2]` into `constant int (*s)`. clang would refuse its address
/// space before letting it decay.
void decay_array_parameter(Tokens& tokens, std::size_t keyword) {
  const std::size_t bracket = end_of_plain_declarator(tokens, keyword);
  if (!tokens.is(bracket, tok::l_square)) return;
  const std::size_t parameters = tokens.opener(keyword);
  const bool is_lambda = tokens.is(parameters - 1, tok::r_square);
  if (!is_lambda && (!tokens.is_at_declaration_level(parameters) ||
                     tokens.is(parameters - 1, tok::kw_sizeof, tok::kw_alignof)))
    return;
  const std::size_t name = bracket - 1;
  const bool is_named = tokens.is(name, tok::identifier) && !tokens.is(name - 1, tok::coloncolon) &&
                        follows_type(tokens, name);
  tokens.insert_before(is_named ? name : bracket, "(*");
  tokens.erase(bracket, tokens.after(bracket));
  tokens.replace(bracket, ")");
}

std::string cpp_spelling(Space space) {
  if (space == Space::thread) return "";
  return formatted("{} __attribute__((address_space({})))", space == Space::constant ? "const" : "",
                   static_cast<unsigned>(space));
}

/// Return where the type before a declarator's first sigil starts: at the declaration's start, at
/// that of a parameter or a template's argument, or after another sigil
std::size_t start_of_pointee(const Tokens& tokens, std::size_t sigil) {
  std::size_t i = tokens.is(sigil - 1, tok::l_paren) ? sigil - 1 : sigil;
  const std::size_t opener = tokens.opener(i);
  for (int angles = 0; i > 0 && i - 1 != opener; --i) {
    if (tokens.opener(i - 1) != opener) continue;
    if (tokens.is(i - 1, tok::greater)) ++angles;
    if (tokens.is(i - 1, tok::greatergreater)) angles += 2;
    if (tokens.is(i - 1, tok::less) && --angles < 0) break;
    if (tokens.is(i - 1, tok::semi, tok::r_brace)) break;
    if (angles > 0 || !tokens.is(i - 1, tok::comma, tok::star)) continue;
    // In `thread int *a, *b`, the second has the first's type.
    const bool is_later_declarator =
        tokens.is(i - 1, tok::comma) && i + 1 >= sigil && tokens.word(i).empty();
    return is_later_declarator ? tokens.statement_start(i) : i;
  }
  return i;
}

}  // namespace

void rewrite_address_spaces(Tokens& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_metal(i) || !tokens.is(i, tok::identifier)) continue;
    const std::optional<Space> space = space_named(tokens.word(i));
    if (!space) continue;
    const bool is_object = space == Space::threadgroup || space == Space::constant;
    if (is_object && tokens.enclosure(i) == Enclosure::block) make_local_static(tokens, i);
    if (space != Space::thread && tokens.enclosure(i) == Enclosure::round)
      decay_array_parameter(tokens, i);
    tokens.replace(i, cpp_spelling(*space));
  }
}

bool has_written_space(const Tokens& tokens, std::size_t sigil) {
  for (std::size_t i = start_of_pointee(tokens, sigil); i < sigil; ++i)
    if (space_named(tokens.word(i))) return true;
  return false;
}

}  // namespace iron::metal
