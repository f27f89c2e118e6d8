// Shorthands for making an iron::Error, as in `throw usage_error("no buffer '{}'", name);`.
#pragma once

#include <iron/error.h>
#include <iron/source_line.h>

#include "support/text.h"

namespace iron {

template <class... Arguments>
Error usage_error(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return {Error::Kind::usage, formatted(pattern, arguments...)};
}

template <class... Arguments>
Error system_error(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return {Error::Kind::system, formatted(pattern, arguments...)};
}

template <class... Arguments>
Error internal_error(fmt::format_string<const Arguments&...> pattern,
                     const Arguments&... arguments) {
  return {Error::Kind::internal, "a bug in Iron: " + formatted(pattern, arguments...)};
}

inline std::string to_string(SourceLine line) { return formatted("{}:{}", line.file, line.line); }

/// Make a usage error that starts with the author's file and line
template <class... Arguments>
Error error_at(SourceLine line, fmt::format_string<const Arguments&...> pattern,
               const Arguments&... arguments) {
  return usage_error("{}: {}", to_string(line), formatted(pattern, arguments...));
}

}  // namespace iron
