#include "dsl/provenance.h"

#include "ir/walk.h"

namespace iron::dsl {

using namespace ir;

std::vector<Provenance> find_provenance(const Function& function) {
  std::vector<Provenance> provenance(function.values.size());
  walk(function.body, [&](const Op& op) {
    Provenance own{
        .data = !is_pure(op.code) && op.blocks.empty(),
        .position = form_of(op.code) == Form::position || op.code == Opcode::tile_index ||
                    op.code == Opcode::for_range ||
                    (op.code == Opcode::load && function.space(op.array()) == Space::local)};
    if (!own.data) {
      for (const ValueId operand : op.operands) {
        own.data = own.data || provenance[operand].data;
        own.position = own.position || provenance[operand].position;
      }
    }
    for (const ValueId value : op.blocks.empty() ? op.results : op.blocks[0].arguments)
      provenance[value] = own;
  });
  return provenance;
}

}  // namespace iron::dsl
