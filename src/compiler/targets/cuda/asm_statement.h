#pragma once

#include "compiler/emit/expression.h"
#include "compiler/ir/function.h"

namespace iron::emit {

/// Spell an `inline_ptx` on plain values. Throws an `Error` if its text names no register of its.
std::string asm_statement(const ir::Op& op, const Expressions& results,
                          const Expressions& operands);

}  // namespace iron::emit
