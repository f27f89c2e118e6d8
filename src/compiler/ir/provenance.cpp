#include "compiler/ir/provenance.h"

#include "compiler/ir/tiles.h"
#include "compiler/ir/traps.h"

namespace iron::ir {

Provenance::Provenance(const Function& function) : sources_(function.values.size()) {
  visit(function, function.body, false);
}

void Provenance::visit(const Function& function, const Block& block, bool is_under_data) {
  constexpr Sources variable{true, true};
  for (const Op& op : block.ops) {
    Sources own{.position = form_of(op.code) == Form::position || op.code == Opcode::tile_index};
    for (const ValueId operand : op.operands) {
      own.data = own.data || sources_[operand].data;
      own.position = own.position || sources_[operand].position;
    }
    const bool is_variable = !op.blocks.empty() || (op.code == Opcode::load &&
                                                    function.space(op.array()) == Space::local);
    for (const ValueId result : op.results)
      sources_[result] = is_variable ? variable : is_pure(op.code) ? own : Sources{.data = true};

    if ((is_under_data || may_have_left_) && (has_window(op.code) || op.code == Opcode::load))
      reached_by_data_.insert(&op);
    if (is_author_trap(op) || (is_under_data && form_of(op.code) == Form::jump))
      may_have_left_ = true;

    for (const Block& inner : op.blocks) {
      for (const ValueId argument : inner.arguments) sources_[argument] = variable;
      bool decides = op.code == Opcode::loop;
      if (!decides) {
        for (const ValueId control : op.controls()) decides = decides || sources_[control].data;
      }
      if (op.code == Opcode::for_range) sources_[inner.arguments[0]].data = decides;
      visit(function, inner, is_under_data || decides);
    }
  }
}

}  // namespace iron::ir
