#include "compiler/trace/forward_variables.h"

#include "compiler/ir/walk.h"

namespace iron::dsl {

using ir::Op;
using ir::Opcode;

VariableForwarder::VariableForwarder(const ir::Function& function, const ir::Values& variables)
    : Rewriter(function), forwarded_(function.values.size()) {
  std::vector<unsigned> stores(function.values.size());
  ir::walk(function.body, [&](const Op& op) {
    if (op.code == Opcode::store) ++stores[op.array()];
  });
  for (const ir::ValueId variable : variables) forwarded_[variable] = stores[variable] == 1;
}

void VariableForwarder::rewrite(const Op& op) {
  if (op.code == Opcode::alloc && forwarded_[op.result()]) return;
  if (op.code == Opcode::store && forwarded_[op.array()])
    return bind(op.array(), mapped(op.stored()[0]));
  if (op.code == Opcode::load && forwarded_[op.array()])
    return bind(op.result(), mapped(op.array()));
  copy(op);
}

}  // namespace iron::dsl
