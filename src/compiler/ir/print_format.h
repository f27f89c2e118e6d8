#pragma once

#include <iron/dtype.h>
#include <iron/source_line.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace iron::ir {

/// The text of a `print` op
struct PrintFormat {
  /// With `has_styles`, a field may also be `{:WIDTH}`, `{:f}`, or `{:x}` with a width of zeros
  ///
  /// Throws an `Error` at `line` for any other brace that is not doubled.
  PrintFormat(std::string_view format, SourceLine line, bool has_styles = true);

  /// Return a field as `printf` would write it
  std::string printed(std::size_t field, DType dtype, std::uint64_t bits) const;

  /// Return a field's conversion for `printf`. `wide` is its modifier for 64 bits.
  std::string conversion(std::size_t field, DType dtype, std::string_view wide) const;

  std::vector<std::string> pieces;  ///< The literal text before, between and after the fields
  std::vector<std::string> styles;  ///< What follows each field's colon
};

/// Return the format that prints this text
std::string escape_braces(const std::string& text);

}  // namespace iron::ir
