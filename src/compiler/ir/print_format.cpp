#include "compiler/ir/print_format.h"

#include <array>
#include <cstdio>

#include "support/errors.h"
#include "support/numbers.h"

namespace iron::ir {
namespace {

// Return the length of the field with a style that starts the format, or 0.
std::size_t styled_field_length(std::string_view format) {
  constexpr std::size_t max_digits = 3;
  std::size_t end = format.find_first_not_of("0123456789", 2);
  if (!format.starts_with("{:") || end > 2 + max_digits) return 0;
  if (format[end] == 'x' || format[end] == 'f') ++end;
  return format.substr(end).starts_with('}') ? end + 1 : 0;
}

}  // namespace

PrintFormat::PrintFormat(std::string_view format, SourceLine line, bool has_styles) : pieces(1) {
  while (!format.empty()) {
    const bool is_brace = format[0] == '{' || format[0] == '}';
    const std::size_t styled = has_styles ? styled_field_length(format) : 0;
    if (format.starts_with("{}") || styled > 0) {
      pieces.emplace_back();
      styles.emplace_back(styled > 0 ? format.substr(2, styled - 3) : "");
    } else if (!is_brace || format.starts_with("{{") || format.starts_with("}}")) {
      pieces.back() += format[0];
    } else {
      throw error_at(line, "a print takes only {{}} for a value: double a brace to print it");
    }
    format.remove_prefix(std::max<std::size_t>(styled, is_brace ? 2 : 1));
  }
}

std::string PrintFormat::conversion(std::size_t field, DType dtype, std::string_view wide) const {
  const std::string& style = styles.at(field);
  const std::string width = style.substr(0, style.find_first_of("xf"));
  if (is_float(dtype))
    return '%' + width + (style.ends_with('f') ? "f" : formatted(".{}g", dtype == f64 ? 17 : 9));
  const char decimal = is_signed_integer(dtype) ? 'd' : 'u';
  return formatted("%{}{}{}", width, size_of(dtype) == 8 ? wide : "",
                   style.ends_with('x') ? 'x' : decimal);
}

std::string PrintFormat::printed(std::size_t field, DType dtype, std::uint64_t bits) const {
  std::array<char, 1024> text{};
  const auto write = [&](DType as, auto value) {
    const std::string pattern = conversion(field, as, "l");
    const int length = std::snprintf(text.data(), text.size(), pattern.c_str(), value);
    return std::string(text.data(), static_cast<std::size_t>(length));
  };
  if (is_float(dtype)) return write(dtype, to_double(dtype, bits));
  return is_signed_integer(dtype) ? write(i64, sign_extend(dtype, bits)) : write(u64, bits);
}

std::string escape_braces(const std::string& text) {
  return replace_all(replace_all(text, "{", "{{"), "}", "}}");
}

}  // namespace iron::ir
