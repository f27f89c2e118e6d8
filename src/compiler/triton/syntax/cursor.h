// The tokens of MLIR's text.
#pragma once

#include <iron/error.h>

#include <string>
#include <string_view>

namespace iron::triton {

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  unsigned line_number() const { return line_; }
  bool is_at_end() const { return rest_.empty(); }

  /// Return the next character of this line that is no space or comment, or '\n' at its end
  char peek();

  /// Move to the next character that is none of those
  void skip_blank_lines();

  /// Pass over these characters if they come next
  bool accept(std::string_view mark);
  void expect(std::string_view mark);
  void skip_character() { take(1); }

  /// Whether a name or a number comes next
  bool is_at_word();

  /// Read a name or a number, with any `<...>` that is joined to it
  std::string_view word();

  /// Read what follows a `%` or a `^`
  std::string_view name();

  /// Read a string, and return it with no escapes
  std::string string();

  /// Read up to one of these marks that is outside all brackets and strings
  std::string_view until(std::string_view marks);

  Error error(std::string_view problem) const;

 private:
  std::string_view take(std::size_t length);
  std::size_t length_until(std::size_t first, std::string_view marks) const;

  std::string_view rest_;
  unsigned line_ = 1;
};

}  // namespace iron::triton
