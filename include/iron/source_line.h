#pragma once

namespace iron {

/// A place in the author's source
///
/// A helper function that takes `SourceLine line = here()` and passes it on has its ops reported at
/// its caller.
struct SourceLine {
  const char* file = "";
  unsigned line = 0;
};

/// Return the line of the call, or of the caller when used as a default argument
// These builtins are what std::source_location is made of, and clang has had them for longer.
constexpr SourceLine here(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
  return {file, line};
}

}  // namespace iron
