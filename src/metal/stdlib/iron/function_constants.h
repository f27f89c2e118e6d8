// Whether a function constant was given a value.
#pragma once

#include "builtins.h"

// A macro, because the lowering must see which constant it is before anything is inlined.
#define is_function_constant_defined(name) __iron_is_defined(&(name))

namespace metal {
using ::__iron_is_defined;
}
