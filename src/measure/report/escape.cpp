#include "measure/report/escape.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "support/text.h"
#include "support/utf8.h"

namespace iron::report {
namespace {

// Besides controls: what would reorder the text around it, and what XML forbids.
bool is_hidden(char32_t code) {
  return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0) ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ||
         code == 0xFFFE || code == 0xFFFF;
}

}  // namespace

std::string visible(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> character = first_character(text);
    if (!character) {
      shown += "\uFFFD";
    } else if (const auto code = static_cast<unsigned>(character->code); is_hidden(code)) {
      shown += code < 0x80 ? formatted("\\x{:02x}", code) : formatted("\\u{:04x}", code);
    } else {
      shown += text.substr(0, character->bytes);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return shown;
}

std::string one_line(std::string_view text) {
  return replace_all(replace_all(visible(text), "\n", "\\n"), "\t", "\\t");
}

std::string markup(std::string_view text) {
  std::string escaped;
  for (const char c : visible(text)) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string markdown(std::string_view text) {
  const std::string line = one_line(text);
  const auto is_word = [&](std::size_t at) {
    return at < line.size() && std::isalnum(static_cast<unsigned char>(line[at])) != 0;
  };
  std::string escaped;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '<' || c == '>' || c == '&') {
      escaped += markup({&c, 1});
      continue;
    }
    const bool is_syntax = std::string_view("\\`*[]|~$!#@").find(c) != std::string_view::npos;
    const bool is_emphasis = c == '_' && (!is_word(at - 1) || !is_word(at + 1));
    const bool starts_link = line.compare(at, 3, "://") == 0 ||
                             (c == '.' && at >= 3 && line.compare(at - 3, 3, "www") == 0);
    if (is_syntax || is_emphasis || starts_link) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string shortened(std::string_view text, std::size_t columns) {
  if (display_width(text) <= columns) return std::string(text);
  const std::size_t kept = std::max<std::size_t>(columns, 1) - 1;
  return formatted("{}…{}", first_columns(text, kept - kept / 2), last_columns(text, kept / 2));
}

}  // namespace iron::report
