#include "compiler/targets/cuda/loop_invariance.h"

#include <algorithm>

namespace iron::emit {

using namespace ir;

LoopInvariance::LoopInvariance(const Function& function) : varies_at_(function.values.size()) {
  visit(function, function.body, 0);
}

void LoopInvariance::visit(const Function& function, const Block& block, unsigned depth) {
  for (const ValueId argument : block.arguments) varies_at_[argument] = depth;
  for (const Op& op : block.ops) {
    if (op.code == Opcode::wgmma) depths_[&op] = depth;
    unsigned deepest = 0;
    for (const ValueId operand : op.operands) deepest = std::max(deepest, varies_at_[operand]);
    for (const Block& inner : op.blocks)
      visit(function, inner, is_loop(op.code) ? depth + 1 : depth);
    const bool may_move = is_pure(op.code) || (!op.blocks.empty() && !is_loop(op.code)) ||
                          (op.code == Opcode::load && function.is_parameter(op.array()));
    for (std::size_t k = 0; k < op.results.size(); ++k) {
      unsigned own = may_move ? deepest : depth;
      for (const Block& arm : op.blocks) {
        if (may_move) own = std::max(own, varies_at_[arm.yields[k]]);
      }
      varies_at_[op.results[k]] = own;
    }
  }
}

}  // namespace iron::emit
