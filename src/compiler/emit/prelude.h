// The helper functions that emitted code calls, which are kept as real source under prelude/.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace iron::emit {

/// Return a file of prelude/, by its name without ".h". The build generates this function.
std::string_view prelude_file(std::string_view name);

/// Return the parts of these files that `code` needs
///
/// A line `// provides: NAME...` starts a part that is kept only if the code, or a later kept part,
/// uses one of those names. The text before the first is always kept. This keeps emitted files
/// short to read and quick to compile.
std::string prelude_for(std::string_view code, std::initializer_list<std::string_view> files);

}  // namespace iron::emit
