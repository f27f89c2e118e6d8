// Index arithmetic that reads as arithmetic, for passes that write a lot of it.
#pragma once

#include "compiler/ir/builder.h"

namespace iron::passes {

/// An integer or a boolean of a function being built. Each operator adds an op.
class Integer {
 public:
  Integer(ir::Builder& builder, ir::ValueId value) : builder_(&builder), value_(value) {}

  ir::ValueId id() const { return value_; }
  ir::Builder& builder() const { return *builder_; }
  bool is(std::uint64_t bits) const { return builder_->target().equals(value_, bits); }
  Integer like(std::uint64_t bits) const {
    return {*builder_, builder_->constant_like(value_, bits)};
  }
  Integer to(DType dtype) const { return {*builder_, builder_->cast(value_, dtype)}; }

  /// Of a boolean
  Integer choose(Integer a, Integer b) const {
    return {*builder_, builder_->apply(ir::Opcode::select, {value_, a.value_, b.value_})};
  }
  Integer operator!() const { return {*builder_, builder_->apply(ir::Opcode::bit_not, {value_})}; }

  friend Integer max(Integer a, Integer b) { return a.with(ir::Opcode::max, b); }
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
  IRON_OPERATOR(<<, shl)
  IRON_OPERATOR(>>, shr)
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

/// A divisor that is plainly not zero needs no guard, and its reciprocal can leave a loop
inline Integer nonzero(Integer value) { return max(value, value.like(1)); }

/// Add a branch, or only the arm that a constant condition takes
inline ir::Values branch(Integer condition, const ir::Builder::Arm& taken,
                         const ir::Builder::Arm& otherwise) {
  if (condition.is(1)) return taken();
  return condition.is(0) ? otherwise()
                         : condition.builder().if_else(condition.id(), taken, otherwise);
}

/// Add a loop that stays rolled, unless it has one round. `body` gets the round and what is
/// carried.
inline ir::Values repeat(ir::Builder& builder, unsigned rounds, const ir::Values& initials,
                         const std::function<ir::Values(Integer, const ir::Values&)>& body) {
  if (rounds == 1) return body(number(builder, 0), initials);
  const auto round = [&](const ir::Values& arguments) {
    return body({builder, arguments[0]}, {arguments.begin() + 1, arguments.end()});
  };
  return builder.for_range(builder.constant(u32, 0), builder.constant(u32, rounds),
                           builder.constant(u32, 1), initials, round, {.is_rolled = true});
}

}  // namespace iron::passes
