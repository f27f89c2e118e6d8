#include "compiler/scalar/target_support.h"

#include <algorithm>

#include "compiler/ir/walk.h"
#include "compiler/scalar/inline_ptx.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::passes {

void require_support(const ir::Function& function, Target target) {
  if (target == Target::cuda) return;
  const auto is_missing = [&](ir::ValueId value) {
    return target == Target::msl && function.dtype(value) == f64;
  };
  ir::walk(function.body, [&](const ir::Op& op) {
    if (op.code == ir::Opcode::inline_ptx) throw ptx_refusal(op);
    if (std::ranges::any_of(op.operands, is_missing) || std::ranges::any_of(op.results, is_missing))
      throw error_at(op.line, "this line has an f64, and Metal has no 64-bit floats");
  });
  for (ir::ValueId value = 0; function.is_parameter(value); ++value) {
    if (!is_missing(value)) continue;
    throw error_at(function.line, "'{}' is of f64, and Metal has no 64-bit floats",
                   function.parameters[value].name);
  }
}

}  // namespace iron::passes
