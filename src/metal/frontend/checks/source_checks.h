// Refusing source that would take clang too long.
#pragma once

#include <string_view>

namespace clang {
class Preprocessor;
}

namespace iron::metal {

/// End the program, with a reason for the user. It is safe in a signal handler, and under clang's
/// frames, which no exception may cross.
[[noreturn]] void give_up(std::string_view reason);

/// Hold every file that this preprocessor reads, and all that it expands, to the limits
void check_source(clang::Preprocessor& preprocessor);

}  // namespace iron::metal
