#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Reuse an earlier pure op, or load from a read-only tensor, that has the same operands
ir::Function merge_common_expressions(const ir::Function& function);

}  // namespace iron::passes
