#include "support/utf8.h"

#include <utf8proc.h>

#include "support/errors.h"

namespace iron {
namespace {

// Removes the first character, or the first byte if there is none, and returns its width.
std::size_t take_character(std::string_view& text) {
  const std::optional<Character> character = first_character(text);
  text.remove_prefix(character ? character->bytes : 1);
  if (!character || character->code < 0x80) return 1;
  return static_cast<std::size_t>(
      ::utf8proc_charwidth(static_cast<utf8proc_int32_t>(character->code)));
}

}  // namespace

std::optional<Character> first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t bytes = ::utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (bytes <= 0) return std::nullopt;
  return Character{static_cast<char32_t>(code), static_cast<std::size_t>(bytes)};
}

void require_utf8(std::string_view text, std::string_view name, std::size_t first_line) {
  for (std::size_t line = first_line; !text.empty();) {
    const std::optional<Character> character = first_character(text);
    if (!character) throw usage_error("{}, line {}: this is not UTF-8 text", name, line);
    if (character->code == '\n') ++line;
    text.remove_prefix(character->bytes);
  }
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += take_character(text);
  return width;
}

std::string_view first_columns(std::string_view text, std::size_t columns) {
  std::size_t width = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    width += take_character(rest);
    if (width > columns) return before;
  }
  return text;
}

std::string_view last_columns(std::string_view text, std::size_t columns) {
  for (std::size_t width = display_width(text); width > columns;) width -= take_character(text);
  return text;
}

}  // namespace iron
