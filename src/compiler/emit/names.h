// Giving the author's parameters names that are safe in emitted code.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::emit {

/// Return a stand-in for a parameter's name, to print until the rest of the code is known
std::string parameter_placeholder(ir::ValueId parameter);

/// Replace the stand-ins. A parameter keeps its name unless the code or a compiler has a use for
/// it.
std::string name_parameters(std::string_view code, const std::vector<ir::Parameter>& parameters);

/// Return the name with anything but ASCII letters, digits and `_` spelt in hexadecimal
std::string ascii_identifier(std::string_view name);

}  // namespace iron::emit
