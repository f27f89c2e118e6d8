#pragma once

#include "tests/fuzz/program.h"

namespace iron::fuzz {

/// Apply an operation as the manual defines it, with nothing but C++ scalars
Word reference_operation(Operation operation, DType dtype, Word left, Word right);

}  // namespace iron::fuzz
