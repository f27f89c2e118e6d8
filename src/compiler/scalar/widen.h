#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Leave only the arithmetic and conversions that every target defines alike
///
/// Afterwards, 8 and 16-bit values are only loaded, stored, selected and converted. f16 and bf16
/// convert only to and from f32, and f32 and f64 only to dtypes of 32 or 64 bits. Booleans are not
/// compared or converted, and in memory and parameters they are u8.
ir::Function widen_narrow_types(const ir::Function& function);

}  // namespace iron::passes
