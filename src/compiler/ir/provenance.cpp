#include "compiler/ir/provenance.h"

#include <algorithm>

#include "compiler/ir/tiles.h"
#include "compiler/ir/traps.h"

namespace iron::ir {

Provenance::Provenance(const Function& function) : sources_(function.values.size()) {
  visit(function, function.body, false);
}

Provenance::Sources Provenance::sources_of(const Function& function, const Op& op) const {
  if (!op.blocks.empty() || (op.code == Opcode::load && function.space(op.array()) == Space::local))
    return {true, true};
  if (!is_pure(op.code)) return {.data = true};
  Sources own{.position = form_of(op.code) == Form::position || op.code == Opcode::tile_index};
  for (const ValueId operand : op.operands) {
    own.data = own.data || sources_[operand].data;
    own.position = own.position || sources_[operand].position;
  }
  return own;
}

void Provenance::visit(const Function& function, const Block& block, bool is_under_data) {
  for (const Op& op : block.ops) {
    for (const ValueId result : op.results) sources_[result] = sources_of(function, op);

    if ((is_under_data || may_have_left_) && (has_window(op.code) || op.code == Opcode::load))
      reached_by_data_.insert(&op);
    if (is_author_trap(op) || (is_under_data && form_of(op.code) == Form::jump))
      may_have_left_ = true;

    for (const Block& inner : op.blocks) {
      for (const ValueId argument : inner.arguments) sources_[argument] = {true, true};
      const bool decides =
          op.code == Opcode::loop ||
          std::ranges::any_of(op.controls(), [&](ValueId id) { return sources_[id].data; });
      if (op.code == Opcode::for_range) sources_[inner.arguments[0]].data = decides;
      visit(function, inner, is_under_data || decides);
    }
  }
}

}  // namespace iron::ir
