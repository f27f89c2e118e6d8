// Index arithmetic that reads as arithmetic, for passes that write a lot of it.
#pragma once

#include "compiler/ir/builder.h"

namespace iron::passes::tiles {

/// An integer or a boolean of a function being built. Each operator adds an op.
class Integer {
 public:
  Integer(ir::Builder& builder, ir::ValueId value) : builder_(&builder), value_(value) {}

  ir::ValueId id() const { return value_; }
  Integer like(std::uint64_t bits) const {
    return {*builder_, builder_->constant_like(value_, bits)};
  }
  Integer to(DType dtype) const { return {*builder_, builder_->cast(value_, dtype)}; }

  /// Of a boolean
  Integer choose(Integer a, Integer b) const {
    return {*builder_, builder_->apply(ir::Opcode::select, {value_, a.value_, b.value_})};
  }

  friend Integer min(Integer a, Integer b) { return a.with(ir::Opcode::min, b); }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define IRON_OPERATOR(symbol, op)                                                      \
  Integer operator symbol(Integer other) const { return with(ir::Opcode::op, other); } \
  Integer operator symbol(std::uint64_t bits) const { return *this symbol like(bits); }
  // NOLINTEND(bugprone-macro-parentheses)
  IRON_OPERATOR(+, add)
  IRON_OPERATOR(-, sub)
  IRON_OPERATOR(*, mul)
  IRON_OPERATOR(/, div)
  IRON_OPERATOR(%, rem)
  IRON_OPERATOR(&, bit_and)
  IRON_OPERATOR(|, bit_or)
  IRON_OPERATOR(^, bit_xor)
  IRON_OPERATOR(<, lt)
  IRON_OPERATOR(<=, le)
#undef IRON_OPERATOR

  Integer equals(std::uint64_t bits) const { return with(ir::Opcode::eq, like(bits)); }

 private:
  Integer with(ir::Opcode code, Integer other) const {
    return {*builder_, builder_->apply(code, {value_, other.value_})};
  }

  ir::Builder* builder_;
  ir::ValueId value_;
};

inline Integer number(ir::Builder& builder, std::uint64_t value) {
  return {builder, builder.constant(u32, value)};
}

}  // namespace iron::passes::tiles
