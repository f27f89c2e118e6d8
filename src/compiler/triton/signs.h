// TTIR's integers have no sign, and each op says how to read them. Imported ones are all signed.
#pragma once

#include "compiler/triton/importer.h"
#include "support/numbers.h"

namespace iron::triton {

enum class Sign : std::uint8_t { is_signed, is_unsigned };

/// Return an integer in a dtype with that sign. An `i1` becomes 32 bits, and is -1 if signed.
inline ValueId read_as(Importer& in, ValueId value, Sign sign) {
  const DType own = in.dtype(value);
  if (is_float(own)) return value;
  if (sign == Sign::is_unsigned) return in.cast(value, own == boolean ? u32 : unsigned_dtype(own));
  return own == boolean ? in.apply(Opcode::neg, {in.cast(value, i32)}) : value;
}

/// Convert to a dtype of TTIR's. An `i1` is an integer's lowest bit.
inline ValueId narrow_to(Importer& in, ValueId value, DType to) {
  if (to != boolean || in.dtype(value) == boolean) return in.cast(value, to);
  return in.apply(Opcode::ne, in.apply(Opcode::bit_and, in.cast(value, i32), 1), 0);
}

}  // namespace iron::triton
