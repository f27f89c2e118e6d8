// Formatting, quoting and comparing text.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace iron {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// Do as `fmt::format` does. Only text.cpp holds fmt's implementation, which keeps builds quick
/// and an installed Iron free of libfmt.
template <class... Arguments>
std::string formatted(fmt::format_string<const Arguments&...> pattern,
                      const Arguments&... arguments) {
  static_assert(!(std::is_enum_v<Arguments> || ...), "fmt 10 and later format no enum");
#if FMT_VERSION >= 100000  // Later versions deprecate the conversion, and earlier ones lack `get`.
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Split at each separator, keeping empty parts
std::vector<std::string> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// Return a C string literal, quotes included, that holds exactly this text
std::string c_string_literal(std::string_view text);

/// Return a word that a POSIX shell reads as exactly this text
std::string shell_word(std::string_view text);

/// Return "; did you mean 'x'?" for the nearest candidate, or "" if none is near
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

/// Return "1 test" or "2 tests"
std::string counted(std::size_t count, std::string_view one, std::string_view many = {});

/// Return an environment variable, or "" if it is unset
std::string environment(const char* name);

}  // namespace iron
