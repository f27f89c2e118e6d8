#pragma once

#include "compiler/trace/recording.h"

namespace iron::dsl {

/// Forward variables, and write out the conversions that the author's C++ leaves implicit
///
/// - An op on narrow integers is done in i32, if its result could be more than its dtype holds.
/// - An op on f16 or bf16 is done in f32, if it has a literal that is outside their range.
/// - A 64-bit corner or size of a view saturates as it becomes 32 bits.
ir::Function apply_conversions(const Recording& recording);

}  // namespace iron::dsl
