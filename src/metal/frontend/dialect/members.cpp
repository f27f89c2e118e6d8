// C++ cannot overload a member on its object's address space. Each space gets its own count of
// `enable_if` attributes, which makes the overloads distinct and lets the one for `thread` win.
// members.h then points each call at the one for its object.
#include <set>

#include "metal/frontend/dialect/dialect.h"
#include "metal/frontend/spaces.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

struct Member {
  std::string name;
  std::size_t attribute_position = 0;
  std::optional<Space> space = {};
};

/// Return the name before a list of parameters, or "" if this declares no member function
std::string member_name(const Tokens& tokens, std::size_t parameters) {
  std::string name;
  const bool is_member = tokens.enclosure(parameters) == Enclosure::record;
  bool is_qualified = false;
  for (std::size_t i = tokens.statement_start(parameters); i < parameters;) {
    if (tokens.is(i, tok::kw_operator)) {
      if (!is_member && !tokens.is(i - 1, tok::coloncolon)) return "";
      return tokens.word(i + 1).empty() ? "operator" + tokens.spelling(i + 1) : "operator";
    }
    const bool starts_initialisers =
        tokens.is(i, tok::colon) &&
        !tokens.is(i - 1, tok::kw_public, tok::kw_private, tok::kw_protected);
    if (starts_initialisers || tokens.is(i, tok::equal, tok::comma, tok::kw_friend)) return "";
    if (!tokens.word(i).empty()) {
      name = tokens.is(i, tok::identifier) ? tokens.word(i) : "";
      is_qualified = tokens.is(i - 1, tok::coloncolon);
    }
    i = tokens.is(i, tok::less) ? tokens.after_angles(i).value_or(i + 1) : tokens.after(i);
  }
  return is_member || is_qualified ? name : "";
}

/// Read the declarator that ends with these parameters, and erase its address space
std::optional<Member> take_member(Tokens& tokens, std::size_t parameters) {
  Member member;
  std::size_t keyword = 0;
  std::size_t end = tokens.after(parameters);
  for (;; end = tokens.after(end)) {
    if (const std::optional<Space> space = space_named(tokens.word(end))) {
      member.space = space;
      keyword = end;
    } else if (!tokens.is(end, tok::kw_const, tok::kw_volatile, tok::amp, tok::ampamp,
                          tok::kw_noexcept) &&
               !(tokens.is(end, tok::l_paren) && tokens.is(end - 1, tok::kw_noexcept))) {
      break;
    }
  }
  end = tokens.after_attributes(end);
  if (!tokens.is(end, tok::l_brace, tok::semi, tok::equal, tok::colon, tok::arrow)) return {};
  member.name = member_name(tokens, parameters);
  if (member.name.empty() && !member.space) return {};
  if (member.space) tokens.erase(keyword, keyword + 1);

  // After a trailing return type, an attribute would belong to that type.
  member.attribute_position = end;
  if (tokens.is(end, tok::arrow))
    for (std::size_t i = tokens.statement_start(parameters); i < parameters; i = tokens.after(i))
      if (tokens.is(i, tok::kw_auto)) member.attribute_position = i;
  return member;
}

/// C++ can default only a copy that takes and returns plain references, and one such copy serves
/// sources in every space. Return whether the declaration is still needed.
bool generalise_default(Tokens& tokens, std::size_t parameters, const Member& member,
                        std::set<std::string>& earlier) {
  const std::size_t end = member.attribute_position;
  if (!tokens.is(end, tok::equal) || !tokens.is(end + 1, tok::kw_default)) return true;
  std::string signature = formatted("{} {} {}", tokens.opener(parameters), member.name,
                                    to_string(member.space.value_or(Space::thread)));
  std::size_t start = tokens.statement_start(parameters);
  if (tokens.is(start + 1, tok::colon)) start += 2;
  bool is_const = false;
  for (std::size_t i = start; i < tokens.after(parameters); ++i) {
    const std::optional<Space> space = space_named(tokens.word(i));
    if (space) tokens.replace(i, space == Space::constant && i > parameters ? "const" : "");
    if (i > parameters && tokens.is(i, tok::amp, tok::ampamp)) signature += tokens.spelling(i);
    is_const |= i > parameters && (space == Space::constant || tokens.is(i, tok::kw_const));
  }
  if (earlier.insert(signature + (is_const ? " const" : "")).second) return true;
  tokens.erase(start, end + 3);
  return false;
}

int rank(Space space) {
  if (space == Space::thread) return 4;
  if (space == Space::device) return 3;
  return space == Space::threadgroup ? 2 : 1;
}

}  // namespace

void rewrite_member_qualifiers(Tokens& tokens) {
  std::vector<Member> members;
  std::set<std::string> overloaded;
  std::set<std::string> defaulted;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens.is_metal(i) || !tokens.is(i, tok::l_paren) || !tokens.is_at_declaration_level(i))
      continue;
    if (std::optional<Member> member = take_member(tokens, i);
        member && generalise_default(tokens, i, *member, defaulted)) {
      if (member->space.value_or(Space::thread) != Space::thread) overloaded.insert(member->name);
      members.push_back(std::move(*member));
    }
  }
  for (const Member& member : members) {
    if (member.space)
      tokens.insert_before(member.attribute_position,
                           formatted("__attribute__((annotate(\"msl.this\", {})))",
                                     static_cast<unsigned>(*member.space)));
    if (!overloaded.contains(member.name)) continue;
    for (int i = 0; i < rank(member.space.value_or(Space::thread)); ++i)
      tokens.insert_before(member.attribute_position, "__attribute__((enable_if(1, \"\")))");
  }
}

}  // namespace iron::metal
