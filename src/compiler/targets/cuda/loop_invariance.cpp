#include "compiler/targets/cuda/loop_invariance.h"

#include <algorithm>

namespace iron::emit {
namespace {

using namespace ir;

bool may_move(const Function& function, const Op& op) {
  return is_pure(op.code) || op.code == Opcode::if_else ||
         (op.code == Opcode::load && function.is_parameter(op.array()));
}

}  // namespace

LoopInvariance::LoopInvariance(const Function& function) : varies_at_(function.values.size()) {
  visit(function, function.body, 0);
}

unsigned LoopInvariance::deepest_input(const Op& op, std::size_t result) const {
  unsigned deepest = 0;
  for (const ValueId operand : op.operands) deepest = std::max(deepest, varies_at_[operand]);
  for (const Block& arm : op.blocks) deepest = std::max(deepest, varies_at_[arm.yields[result]]);
  return deepest;
}

void LoopInvariance::visit(const Function& function, const Block& block, unsigned depth) {
  for (const ValueId argument : block.arguments) varies_at_[argument] = depth;
  for (const Op& op : block.ops) {
    if (op.code == Opcode::wgmma) depths_[&op] = depth;
    for (const Block& inner : op.blocks)
      visit(function, inner, is_loop(op.code) ? depth + 1 : depth);
    for (std::size_t k = 0; k < op.results.size(); ++k)
      varies_at_[op.results[k]] = may_move(function, op) ? deepest_input(op, k) : depth;
  }
}

}  // namespace iron::emit
