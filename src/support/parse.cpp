#include "support/parse.h"

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>

namespace iron {
namespace {

template <class Number, class... Base>
std::optional<Number> parse_as(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Apple's C++ library has no std::from_chars for a double before macOS 26.
std::optional<double> parse_float(std::string_view text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  // Debian 12's version reports nothing when it rounds a number to 0 or to infinity.
  const bool is_out_of_range = (value == 0 || std::isinf(value)) &&
                               text.find_first_of("123456789") < text.find_first_of("eE");
  if (error != std::errc() || end != text.end() || is_out_of_range) return std::nullopt;
  return value;
}

}  // namespace

std::optional<ConstValue> parse_number(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (text.starts_with("0x")) return parse_as<std::uint64_t>(text.substr(2), 16);
  if (const auto natural = parse_natural(text)) return natural;
  if (const auto integer = parse_as<std::int64_t>(text)) return integer;
  return parse_float(text);
}

std::optional<std::uint64_t> parse_natural(std::string_view text) {
  return parse_as<std::uint64_t>(text);
}

}  // namespace iron
