#include "compiler/ir/walk.h"

#include <unordered_set>

#include "compiler/ir/tiles.h"
#include "support/errors.h"

namespace iron::ir {

const Schedule& Function::required_schedule() const {
  if (!schedule) throw internal_error("{} has no group size", name);
  return *schedule;
}

std::size_t count_ops(const Block& block) {
  std::size_t count = 0;
  walk(block, [&](const Op& /*op*/) { ++count; });
  return count;
}

std::vector<unsigned> count_uses(const Function& function) {
  std::vector<unsigned> uses(function.values.size());
  for (const Op& op : function.body.ops) for_each_use(op, [&](ValueId value) { ++uses[value]; });
  return uses;
}

std::vector<const Op*> find_definitions(const Function& function) {
  std::vector<const Op*> definitions(function.values.size());
  walk(function.body, [&](const Op& op) {
    for (const ValueId result : op.results) definitions[result] = &op;
  });
  return definitions;
}

std::vector<bool> find_read_only_tensors(const Function& function) {
  std::vector<bool> read_only(function.values.size());
  for (ValueId value = 0; function.is_parameter(value); ++value) {
    read_only[value] = function.space(value) == Space::device && !function.may_alias(value);
  }
  walk(function.body, [&](const Op& op) {
    // An atomic load is there to see what someone else writes.
    if (writes_memory(op.code) || op.code == Opcode::atomic_load) read_only[op.array()] = false;
  });
  return read_only;
}

Values captured_values(const Op& op) {
  std::unordered_set<ValueId> known;
  walk(op, [&](const Op& inner) {
    known.insert(inner.results.begin(), inner.results.end());
    for (const Block& block : inner.blocks) {
      known.insert(block.arguments.begin(), block.arguments.end());
    }
  });
  Values captured;
  for_each_use(op, [&](ValueId value) {
    if (known.insert(value).second) captured.push_back(value);
  });
  return captured;
}

bool is_cooperative(const Function& function) {
  return any_op(function.body, [&](const Op& op) {
    return synchronizes(op.code) || works_on_tiles(function, op) || op.code == Opcode::lane_id ||
           op.code == Opcode::simd_id || op.code == Opcode::thread_index ||
           (op.code == Opcode::alloc && function.space(op.result()) == Space::shared);
  });
}

}  // namespace iron::ir
