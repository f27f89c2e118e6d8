#pragma once

#include <iron/detail/trace.h>

#include <vector>

#include "compiler/ir/function.h"

namespace iron::dsl {

/// Refuses a statement whose meaning depends on the order in which C++ evaluates operands
///
/// Atomics are the only effects that have a value. In `atomic_add(t[0], 1) + load(t[0])`, GCC and
/// clang would trace the two accesses in opposite orders.
class StatementOrder {
 public:
  struct Access {
    const detail::Statement* statement;
    std::size_t scope;
    ir::ValueId array;
    ir::Values results;
    bool writes;
  };

  /// Remember what an op's results, or the variable that it sets, are made from
  void note_inputs(const ir::Op& op);

  /// Throws an `Error` if the access conflicts with an earlier one of its statement
  void add(Access access);

  void end_statement(const detail::Statement* statement) noexcept;

 private:
  bool depends_on(ir::ValueId value, const ir::Values& earlier) const;

  std::vector<Access> accesses_;
  std::vector<ir::Values> inputs_;
};

}  // namespace iron::dsl
