#include "runtime/msl/log_format.h"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace iron::device {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view float_conversions = "fFeEgGaA";
constexpr std::string_view integer_conversions = "diouxXc";

// Moves up to `most` leading characters of a set from `rest` to the result.
std::string take(std::string_view& rest, std::string_view set, std::size_t most) {
  const std::string taken(rest.substr(0, std::min(rest.find_first_not_of(set), most)));
  rest.remove_prefix(taken.size());
  return taken;
}

template <class Number>
std::string printed(const std::string& conversion, Number number) {
  std::string text(
      static_cast<std::size_t>(std::max(0, std::snprintf(nullptr, 0, conversion.c_str(), number))),
      ' ');
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), number);
  return text;
}

std::string convert(const std::string& layout, std::string_view length, char conversion,
                    const LogArgument& argument) {
  using Type = LogArgument::Type;
  const double real = std::bit_cast<float>(static_cast<std::uint32_t>(argument.bits));
  const auto integer = static_cast<long long>(argument.bits);
  if (float_conversions.find(conversion) != std::string_view::npos) {
    const double of_integer = argument.type == Type::signed_integer
                                  ? static_cast<double>(integer)
                                  : static_cast<double>(argument.bits);
    return printed(layout + conversion, argument.type == Type::floating ? real : of_integer);
  }
  if (length.starts_with('l') && conversion != 'c')
    return printed(layout + "ll" + conversion, integer);
  const bool is_narrow = (length == "h" || length == "hh") && conversion != 'c';
  return printed(layout + std::string(is_narrow ? length : "") + conversion,
                 static_cast<int>(integer));
}

}  // namespace

std::string format_log(std::string_view format, std::span<const LogArgument> arguments) {
  std::string text;
  while (!format.empty()) {
    if (format.front() != '%' || format.starts_with("%%")) {
      text += format.front();
      format.remove_prefix(format.front() == '%' ? 2 : 1);
      continue;
    }
    std::string_view rest = format.substr(1);
    std::string layout = '%' + take(rest, "-+ #0", 5);
    layout += take(rest, digits, 3);
    if (!take(rest, ".", 1).empty()) layout += '.' + take(rest, digits, 3);
    const std::string count = take(rest, "v", 1).empty() ? "" : take(rest, "234", 1);
    const std::size_t components =
        count.empty() ? 1 : static_cast<std::size_t>(count.front() - '0');
    const std::string length = take(rest, "hl", 2);
    std::string conversion = take(rest, float_conversions, 1);
    if (conversion.empty()) conversion = take(rest, integer_conversions, 1);
    if (conversion.empty() || arguments.size() < components) {
      text += take(format, "%", 1);
      continue;
    }
    for (std::size_t i = 0; i < components; ++i)
      text += (i > 0 ? "," : "") + convert(layout, length, conversion.front(), arguments[i]);
    arguments = arguments.subspan(components);
    format = rest;
  }
  return text;
}

}  // namespace iron::device
