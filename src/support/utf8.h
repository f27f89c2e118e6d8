// Text is UTF-8. These functions are Iron's only view of its characters, and utf8proc does the
// work.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace iron {

struct Character {
  char32_t code;
  std::size_t bytes;
};

/// Return nothing unless the text starts with a well-formed character
std::optional<Character> first_character(std::string_view text);

/// Throw an `Error` that starts with `name`, and gives the line, unless all of the text is UTF-8
void require_utf8(std::string_view text, std::string_view name, std::size_t first_line = 1);

/// Return text without the byte-order mark that some editors put first
std::string_view without_bom(std::string_view text);

/// Return the columns that text takes in a terminal: two for a CJK character, none for an accent
/// that combines, and one for a byte that is not UTF-8
std::size_t display_width(std::string_view text);

/// Return the longest start of the text that fits in this many columns
std::string_view first_columns(std::string_view text, std::size_t columns);

/// Return the longest end of the text that fits in this many columns
std::string_view last_columns(std::string_view text, std::size_t columns);

}  // namespace iron
