#pragma once

#include <string>

#include "ir/builder.h"

namespace iron::dsl {

/// Fail the launch with this message, in any thread where the condition holds
inline void trap_if(ir::Builder& builder, ir::ValueId condition, const std::string& message) {
  builder.when(condition, [&] {
    ir::Values thread;
    for (unsigned axis = 0; axis < 3; ++axis)
      thread.push_back(builder.position(ir::Opcode::program_id, axis));
    builder.effect(ir::Opcode::trap, thread, message);
  });
}

}  // namespace iron::dsl
