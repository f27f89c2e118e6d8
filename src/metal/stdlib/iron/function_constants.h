// Whether a function constant was given a value.
#pragma once

#include "builtins.h"

// Built into Metal, so it is at global scope.
template <class T>
bool is_function_constant_defined(const __attribute__((address_space(4))) T& name) {
  return __iron_is_defined(&name);
}

namespace metal {
using ::is_function_constant_defined;
}
