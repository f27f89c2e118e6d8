#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace iron::cli {

enum class Style : std::uint8_t { bold, dim, red, green, yellow };

/// The CLI's two streams. Colour and the status line appear only on a terminal.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// Return text in a style, if standard output takes colour
  std::string styled(Style style, std::string_view text) const;

  /// Write a line of results to standard output
  void print(std::string_view line);

  /// Write a line to standard error
  void note(std::string_view line);
  void error(std::string_view message);
  void warning(std::string_view message);

  /// Show what is going on in a line that the next output replaces. Returns false off a terminal.
  bool status(std::string_view text);

  bool colours_notes() const { return colours_errors_; }

 private:
  void clear_status() noexcept;

  bool colours_output_;
  bool colours_errors_;
  bool has_status_line_;
  bool status_shown_ = false;
};

/// Return text with its control characters made visible, so that it cannot drive the terminal
std::string printable(std::string_view text);

/// Do as `printable` does, and to line breaks and tabs too, so that a name cannot forge a row
std::string printable_name(std::string_view name);

/// Return text padded with spaces to a display width
std::string padded(std::string_view text, std::size_t width);

}  // namespace iron::cli
