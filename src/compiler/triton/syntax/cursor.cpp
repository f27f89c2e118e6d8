#include "compiler/triton/syntax/cursor.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/errors.h"

namespace iron::triton {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t span_of(std::string_view text, std::size_t first, std::string_view marks) {
  const auto belongs = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           marks.find(c) != std::string_view::npos;
  };
  while (first < text.size() && belongs(text[first])) ++first;
  return first;
}

}  // namespace

std::string_view Cursor::take(std::size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  return taken;
}

char Cursor::peek() {
  take(rest_.find_first_not_of(" \t\r"));
  if (rest_.starts_with("//")) take(rest_.find('\n'));
  return rest_.empty() ? '\n' : rest_.front();
}

void Cursor::skip_blank_lines() {
  for (; peek() == '\n' && !rest_.empty(); ++line_) take(1);
}

bool Cursor::accept(std::string_view mark) {
  peek();
  return rest_.starts_with(mark) && !take(mark.size()).empty();
}

void Cursor::expect(std::string_view mark) {
  if (!accept(mark)) throw error(formatted("expected '{}'", mark));
}

bool Cursor::is_at_word() {
  const char first = peek();
  if (first == '-') return rest_.size() > 1 && is_digit(rest_[1]);
  return span_of(rest_.substr(0, 1), 0, "_!#") == 1;
}

std::string_view Cursor::word() {
  if (!is_at_word()) throw error("expected a name or a number");
  const bool is_number = rest_.front() == '-' || is_digit(rest_.front());
  const std::size_t length = span_of(rest_, 1, is_number ? ".+-" : "_.$");
  return take(rest_.substr(length).starts_with('<') ? length_until(length + 1, ">") + 1 : length);
}

std::string_view Cursor::name() {
  const std::size_t length = span_of(rest_, 0, "_.$-#");
  if (length == 0) throw error("expected a name");
  return take(length);
}

std::string Cursor::string() {
  expect("\"");
  std::string text;
  for (std::string_view next = take(1); next != "\""; next = take(1)) {
    if (next.empty() || next == "\n") throw error("a string has no closing quote");
    if (next != "\\") {
      text += next;
    } else if (rest_.starts_with('\\') || rest_.starts_with('"')) {
      text += take(1);
    } else {
      const std::string_view digits = take(2);
      unsigned byte = 0;
      const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
      if (read.ptr - digits.data() != 2) throw error("a backslash needs two hexadecimal digits");
      text += static_cast<char>(byte);
    }
  }
  return text;
}

std::size_t Cursor::length_until(std::size_t first, std::string_view marks) const {
  std::size_t depth = 0;
  bool is_quoted = false;
  for (std::size_t k = first; k < rest_.size() && rest_[k] != '\n'; ++k) {
    const char c = rest_[k];
    const auto is_one_of = [&](std::string_view set) { return set.find(c) != std::string::npos; };
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted ? c == '\\' : rest_.substr(k).starts_with("->")) ++k;
    if (is_quoted) continue;
    if (depth == 0 && is_one_of(marks)) return k;
    if (is_one_of("(<[{")) ++depth;
    if (is_one_of(")>]}") && depth > 0) --depth;
  }
  throw error(formatted("the line ends before one of '{}'", marks));
}

std::string_view Cursor::until(std::string_view marks) {
  return trim(take(length_until(0, marks)));
}

Error Cursor::error(std::string_view problem) const {
  return usage_error("line {} of the TTIR: {}", line_, problem);
}

}  // namespace iron::triton
