#include "compiler/triton/syntax/locations.h"

#include "compiler/triton/syntax/cursor.h"
#include "support/parse.h"

namespace iron::triton {

std::optional<SourceLine> Locations::resolve_alias(const std::string& alias, unsigned depth) {
  constexpr unsigned max_depth = 200;
  const bool is_new = resolved_.try_emplace(alias).second;
  if (is_new && depth < max_depth && aliases_.contains(alias)) {
    const std::optional<SourceLine> found = resolve(aliases_[alias], depth + 1);
    resolved_[alias] = found;
  }
  return resolved_[alias];
}

// Every kind of location puts its most particular part first.
std::optional<SourceLine> Locations::resolve(std::string_view text, unsigned depth) {
  for (Cursor in(text); in.peek() != '\n';) {
    if (in.accept("#")) {
      if (const auto found = resolve_alias("#" + std::string(in.name()), depth)) return found;
    } else if (in.peek() == '"') {
      const std::string file = in.string();
      if (!in.accept(":") || file.find("/triton/language/") != std::string::npos) continue;
      const auto line = static_cast<unsigned>(parse_natural(in.word()).value_or(0));
      return SourceLine{files_->insert(file).first->c_str(), line};
    } else {
      in.skip_character();
    }
  }
  return std::nullopt;
}

}  // namespace iron::triton
