#include "cli/project/toml_text.h"

#include <algorithm>

#include "support/errors.h"

namespace iron::cli {
namespace {

constexpr std::size_t max_key_depth = 16;

// Takes text that starts with a quote. A string that is left open is the parser's to report.
std::size_t length_of_string(std::string_view text) {
  const char quote = text.front();
  const std::string fence(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  std::size_t at = fence.size();
  while (at < text.size() && !text.substr(at).starts_with(fence))
    at += quote == '"' && text[at] == '\\' ? 2U : 1U;
  // A string of several lines may end in quotes of its own.
  return std::min(fence.size() == 1 ? at + 1 : text.find_first_not_of(quote, at), text.size());
}

}  // namespace

std::string without_comments(std::string_view toml) {
  std::string kept;
  const auto line = [&] { return std::ranges::count(kept, '\n') + 1; };
  std::size_t dots = 0;
  if (toml.starts_with("\xEF\xBB\xBF")) toml.remove_prefix(3);
  while (!toml.empty()) {
    const char c = toml.front();
    if (c == '#') {
      toml.remove_prefix(std::min(toml.find_first_of("\r\n"), toml.size()));
      continue;
    }
    if (c == '=' || c == ',' || c == '\n') dots = 0;
    if (c == '.' && ++dots == max_key_depth)
      throw usage_error("{}: a key nests deeper than the limit of {}", line(), max_key_depth);
    if (static_cast<unsigned char>(c) > 127) {
      throw usage_error(
          "{}: a character outside quotes is not ASCII. Is it a curly quote, or a no-break space?",
          line());
    }
    const std::size_t length = c == '"' || c == '\'' ? length_of_string(toml) : 1;
    kept += toml.substr(0, length);
    toml.remove_prefix(length);
  }
  return kept;
}

}  // namespace iron::cli
