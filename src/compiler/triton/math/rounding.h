// IEEE 754's directed roundings, made by correcting the nearest result.
#pragma once

#include "compiler/triton/math/number.h"

namespace iron::triton {

enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up };

/// Convert between any two dtypes of numbers
Number convert(const Number& value, DType to, Rounding rounding);

/// Apply `add`, `sub`, `mul`, `div`, `sqrt` or `fma` to f32 or f64
Number compute_rounded(ir::Opcode code, const Numbers& operands, Rounding rounding);

/// Return the float next to one that is no NaN, above or below it
Number neighbour(const Number& value, const Number& is_above);

}  // namespace iron::triton
