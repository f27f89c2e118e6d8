#pragma once

#include <deque>
#include <optional>
#include <unordered_set>

#include "compiler/ir/builder.h"

namespace iron::passes {

/// Adds pure ops to a builder in their simplest form, with the same result for every input
class Simplifier {
 public:
  explicit Simplifier(ir::Builder& builder) : builder_(&builder), definitions_(builder.scratch()) {}

  /// Return a value equal to `code(operands...)`, adding ops only if no existing value is
  ir::ValueId make(ir::Opcode code, ir::Values operands, DType result);

  /// Do as above, for an op whose result has the dtype of its last operand
  ir::ValueId make(ir::Opcode code, ir::Values operands);

  /// Note that an unsigned value is never zero
  void assume_positive(ir::ValueId value) { positive_.insert(value); }

  /// Return the operands of the op that made a value, if it is this kind of op
  const ir::Values* match(ir::ValueId value, ir::Opcode code) const;

 private:
  using Found = std::optional<ir::ValueId>;

  struct Definition {
    ir::Opcode code;
    ir::Values operands;
  };

  Found computed(ir::Opcode code, const ir::Values& operands, DType result);
  Found selection(ir::ValueId condition, ir::ValueId a, ir::ValueId b);
  Found conversion(ir::Opcode code, ir::ValueId value, DType to);
  Found inversion(ir::Opcode code, ir::ValueId value);
  Found comparison(ir::Opcode code, ir::ValueId a, ir::ValueId b);
  Found with_constant(ir::Opcode code, ir::ValueId value, ir::ValueId constant);
  Found with_variables(ir::Opcode code, ir::ValueId a, ir::ValueId b);
  Found rejoined(ir::ValueId product, ir::ValueId remainder) const;

  const ir::Function& function() const { return builder_->target(); }

  ir::Builder* builder_;
  // Indexed by value. A deque can grow while a match is held.
  std::pmr::deque<std::optional<Definition>> definitions_;
  std::unordered_set<ir::ValueId> positive_;
};

}  // namespace iron::passes
