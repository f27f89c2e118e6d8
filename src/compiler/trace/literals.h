// C++ numbers that the dtype beside them cannot hold.
#pragma once

#include "compiler/trace/recording.h"

namespace iron::dsl {

/// Whether a dtype keeps a number, to within the rounding of its normal values
bool holds(DType dtype, ConstValue number);

/// Throw an `Error` where an op of 32 or 64 bits would differ from C++'s because of such a literal
///
/// Narrower ops need no refusal, since `apply_conversions` does them in a dtype that holds it.
void check_literals(const Recording& recording);

}  // namespace iron::dsl
