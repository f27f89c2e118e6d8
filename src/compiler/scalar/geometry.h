// Ops that relate a thread's group to the author's grid, for passes that rewrite positions.
#pragma once

#include "compiler/ir/builder.h"

namespace iron::passes {

/// Return the number of groups along an axis
inline ir::ValueId group_count_along(ir::Builder& builder, const ir::Schedule& schedule,
                                     unsigned axis) {
  const std::uint64_t nominal = schedule.group[axis];
  const ir::ValueId threads = builder.position(ir::Opcode::grid_size, axis);
  return builder.apply(ir::Opcode::div, builder.apply(ir::Opcode::add, threads, nominal - 1),
                       nominal);
}

/// Return the size along an axis of the group with this id
inline ir::ValueId group_size_along(ir::Builder& builder, const ir::Schedule& schedule,
                                    unsigned axis, ir::ValueId group_id) {
  const std::uint64_t nominal = schedule.group[axis];
  if (!schedule.partial_groups || nominal == 1) return builder.constant(u32, nominal);
  const ir::ValueId threads = builder.position(ir::Opcode::grid_size, axis);
  const ir::ValueId before = builder.apply(ir::Opcode::mul, group_id, nominal);
  return builder.apply(ir::Opcode::min, builder.apply(ir::Opcode::sub, {threads, before}), nominal);
}

}  // namespace iron::passes
