#pragma once

#include <string>

#include "compiler/ir/builder.h"

namespace iron::ir {

/// The immediate of a `trap` that is no `IRON_ASSERT`, and so guards none of the author's accesses
inline constexpr std::uint64_t implicit_trap = 1;

inline bool is_author_trap(const Op& op) {
  return op.code == Opcode::trap && op.immediate != implicit_trap;
}

/// Fail the launch with this message, in any thread where the condition holds
inline void trap_if(Builder& builder, ValueId condition, const std::string& message,
                    std::uint64_t immediate = 0) {
  builder.when(condition, [&] {
    Values thread;
    for (unsigned axis = 0; axis < 3; ++axis)
      thread.push_back(builder.position(Opcode::program_id, axis));
    builder.append(
        {.code = Opcode::trap, .operands = thread, .immediate = immediate, .text = message});
  });
}

}  // namespace iron::ir
