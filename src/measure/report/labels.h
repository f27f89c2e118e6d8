// Records, in a line of text. It is not yet escaped for any kind of output.
#pragma once

#include <string>

#include "measure/records/records.h"

namespace iron::report {

/// Return "f32 · 1024 · cpu"
std::string qualifiers(const events::Subject& subject);

/// Return "unary/exp · f32 · 1024 · cpu"
std::string label(const events::Subject& subject);

/// Return a word in the quotes that a shell would need, if any, so that its ends can be seen
std::string quoted_word(const std::string& word);

std::string command_line(const events::Counterexample& counterexample);

}  // namespace iron::report
