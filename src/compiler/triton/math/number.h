// Arithmetic on the IR's values, written as formulas.
#pragma once

#include <limits>

#include "compiler/ir/builder.h"
#include "support/numbers.h"

namespace iron::triton {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A plain value or a tile. Each operator adds an op, and gives a literal the other side's dtype.
class Number {
 public:
  Number(ir::Builder& builder, ir::ValueId id) : builder_(&builder), id_(id) {}

  ir::Builder& builder() const { return *builder_; }
  ir::ValueId id() const { return id_; }
  DType dtype() const { return builder_->dtype(id_); }

  /// Return a constant of this dtype
  Number like(double value) const { return with_bits(from_double(dtype(), value)); }
  Number with_bits(std::uint64_t bits) const { return of(builder_->constant(dtype(), bits)); }
  static Number like(const Number& value) { return value; }

  Number to(DType other) const { return of(builder_->cast(id_, other)); }
  Number bits_as(DType other) const { return of(builder_->bit_cast(id_, other)); }
  Number bits() const { return bits_as(unsigned_dtype(dtype())); }

  /// Apply an op to this and any other operands
  template <typename... Others>
  Number operator()(ir::Opcode code, const Others&... others) const {
    return of(builder_->apply(code, ir::Values{id_, like(others).id()...}));
  }

  Number abs() const { return (*this)(ir::Opcode::abs); }
  Number is_nan() const { return (*this)(ir::Opcode::ne, *this); }
  Number is_finite() const { return abs()(ir::Opcode::lt, infinity); }
  Number is_infinite() const { return abs()(ir::Opcode::eq, infinity); }
  Number has_sign_bit() const {
    return bits().with_bits(sign_bit(dtype()))(ir::Opcode::le, bits());
  }

  Number operator-() const { return (*this)(ir::Opcode::neg); }
  Number operator~() const { return (*this)(ir::Opcode::bit_not); }

 private:
  Number of(ir::ValueId id) const { return {*builder_, id}; }

  ir::Builder* builder_;
  ir::ValueId id_;
};

using Numbers = std::vector<Number>;

#define IRON_NUMBER_OPERATOR(symbol, result)                                              \
  inline Number operator symbol(const Number& a, const Number& b) { return result; }      \
  inline Number operator symbol(const Number& a, double b) { return a symbol a.like(b); } \
  inline Number operator symbol(double a, const Number& b) { return b.like(a) symbol b; }

IRON_NUMBER_OPERATOR(+, a(ir::Opcode::add, b))
IRON_NUMBER_OPERATOR(-, a(ir::Opcode::sub, b))
IRON_NUMBER_OPERATOR(*, a(ir::Opcode::mul, b))
IRON_NUMBER_OPERATOR(/, a(ir::Opcode::div, b))
IRON_NUMBER_OPERATOR(&, a(ir::Opcode::bit_and, b))
IRON_NUMBER_OPERATOR(|, a(ir::Opcode::bit_or, b))
IRON_NUMBER_OPERATOR(^, a(ir::Opcode::bit_xor, b))
IRON_NUMBER_OPERATOR(<<, a(ir::Opcode::shl, b))
IRON_NUMBER_OPERATOR(>>, a(ir::Opcode::shr, b))
IRON_NUMBER_OPERATOR(==, a(ir::Opcode::eq, b))
IRON_NUMBER_OPERATOR(!=, a(ir::Opcode::ne, b))
IRON_NUMBER_OPERATOR(<, a(ir::Opcode::lt, b))
IRON_NUMBER_OPERATOR(<=, a(ir::Opcode::le, b))
IRON_NUMBER_OPERATOR(>, b(ir::Opcode::lt, a))
IRON_NUMBER_OPERATOR(>=, b(ir::Opcode::le, a))

#undef IRON_NUMBER_OPERATOR

inline Number where(const Number& condition, const Number& a, const Number& b) {
  return condition(ir::Opcode::select, a, b);
}

inline Number where(const Number& condition, double a, const Number& b) {
  return where(condition, b.like(a), b);
}

inline Number where(const Number& condition, const Number& a, double b) {
  return where(condition, a, a.like(b));
}

}  // namespace iron::triton
