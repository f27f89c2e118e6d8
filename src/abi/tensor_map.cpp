#include "abi/tensor_map.h"

#include <algorithm>
#include <cstring>

namespace iron::abi {

std::uint32_t Formula::evaluate(void* const* parameters) const {
  if (kind == Kind::constant) return value;
  if (kind == Kind::parameter) {
    std::uint32_t scalar = 0;
    std::memcpy(&scalar, parameters[value], sizeof scalar);
    return scalar;
  }
  const std::uint32_t a = operands[0].evaluate(parameters);
  const std::uint32_t b = operands[1].evaluate(parameters);
  switch (kind) {
    case Kind::add: return a + b;
    case Kind::sub: return a - b;
    case Kind::mul: return a * b;
    case Kind::div: return b == 0 ? 0 : a / b;
    case Kind::rem: return b == 0 ? a : a % b;
    case Kind::min: return std::min(a, b);
    default: return std::max(a, b);
  }
}

bool Formula::operator==(const Formula& other) const {
  return kind == other.kind && value == other.value && operands == other.operands;
}

bool TensorMap::is_unbounded() const {
  const Formula unbounded{Formula::Kind::constant, unbounded_size};
  return may_overhang || rows == unbounded || columns == unbounded;
}

// FLOAT32 is the one of the four 32-bit floats that neither flushes nor rounds what it moves.
int tensor_map_type(DType dtype) {
  switch (dtype) {
    case u32: return 2;
    case i32: return 3;
    case u64: return 4;
    case i64: return 5;
    case f16: return 6;
    case f32: return 7;
    case DType::f64: return 8;
    case bf16: return 9;
    default: return size_of(dtype) == 2 ? 1 : 0;  // UINT16 and UINT8
  }
}

}  // namespace iron::abi
