#include "measure/report/escape.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "support/text.h"

namespace iron::report {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

struct Character {
  char32_t code;
  std::size_t bytes;
};

// Returns nothing unless the text starts with well-formed UTF-8.
std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return Character{lead, 1};
  const std::size_t bytes = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) return std::nullopt;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!is_continuation(byte)) return std::nullopt;
    code = (code << 6) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < least.at(bytes - 2) || code > 0x10FFFF || is_surrogate) return std::nullopt;
  return Character{code, bytes};
}

// Besides controls: what would reorder the text around it, and what XML forbids.
bool is_hidden(char32_t code) {
  return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0) ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ||
         code == 0xFFFE || code == 0xFFFF;
}

// Returns the offset of the character with this index.
std::size_t offset_of(std::string_view text, std::size_t index) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_continuation(text[at]) && index-- == 0) return at;
  }
  return text.size();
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

std::size_t length(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string shortened(std::string_view text, std::size_t characters) {
  const std::size_t total = length(text);
  if (total <= characters) return std::string(text);
  const std::size_t kept = std::max<std::size_t>(characters, 1) - 1;
  return formatted("{}…{}", text.substr(0, offset_of(text, kept - kept / 2)),
                   text.substr(offset_of(text, total - kept / 2)));
}

}  // namespace iron::report
