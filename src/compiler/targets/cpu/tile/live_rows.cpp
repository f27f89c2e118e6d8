#include "compiler/targets/cpu/tile/live_rows.h"

#include "compiler/ir/walk.h"

namespace iron::passes::cpu_tiles {

using namespace ir;

namespace {

bool works_by_rows(const Function& function, const Op& op, std::size_t operand) {
  const bool may = is_elementwise(op.code) || (op.code == Opcode::dot && operand != 1) ||
                   (op.code == Opcode::broadcast && !op.attributes.into_panels) ||
                   (reduces_tile(op.code) && op.code != Opcode::tile_reduce);
  return may && function.shape(op.result()).rows == function.shape(op.operands[operand]).rows;
}

}  // namespace

LiveRows::LiveRows(const Function& function) : function_(&function) {
  for (const Op& op : function.body.ops) outermost_.insert(op.results.begin(), op.results.end());
  walk(function.body, [&](const Op& op) { follow(op); });
}

void LiveRows::connect(std::span<const ValueId> from, std::span<const ValueId> to) {
  for (std::size_t i = 0; i < to.size(); ++i) users_[from[i]].push_back(to[i]);
}

void LiveRows::follow(const Op& op) {
  if (is_loop(op.code)) {
    for (const auto from : {op.initials(), op.updates()}) {
      connect(from, op.carried());
      connect(from, op.results);
    }
    return;
  }
  for (const Block& block : op.blocks) connect(block.yields, op.results);
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    const ValueId operand = op.operands[k];
    if (!function_->is_tile(operand)) continue;
    if (op.code == Opcode::tile_store) {
      stores_[operand].emplace_back(op.operands);
    } else if (works_by_rows(*function_, op, k)) {
      users_[operand].push_back(op.result());
    } else {
      needed_whole_.insert(operand);
    }
  }
}

std::optional<Window> LiveRows::window_of(ValueId tile) const {
  const auto is_fixed = [&](ValueId value) {
    return function_->is_constant(value) || function_->is_parameter(value) ||
           outermost_.contains(value);
  };
  std::optional<Window> found;
  std::unordered_set<ValueId> seen;
  for (Values pending{tile}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!seen.insert(value).second) continue;
    if (needed_whole_.contains(value)) return std::nullopt;
    if (const auto users = users_.find(value); users != users_.end())
      pending.insert(pending.end(), users->second.begin(), users->second.end());
    if (!stores_.contains(value)) continue;
    for (const Window& window : stores_.at(value)) {
      const bool differs = found && (found->row != window.row || found->rows != window.rows);
      if (differs || !is_fixed(window.row) || !is_fixed(window.rows)) return std::nullopt;
      found = window;
    }
  }
  return found;
}

}  // namespace iron::passes::cpu_tiles
