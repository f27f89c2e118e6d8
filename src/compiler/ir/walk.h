// Visiting ops, and the simple questions that visiting answers.
#pragma once

#include <algorithm>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::ir {

/// Visit an op and then, in order, everything inside it
template <class Visit>
void walk(const Op& op, const Visit& visit) {
  visit(op);
  for (const Block& block : op.blocks) {
    for (const Op& inner : block.ops) walk(inner, visit);
  }
}

template <class Visit>
void walk(const Block& block, const Visit& visit) {
  for (const Op& op : block.ops) walk(op, visit);
}

/// Whether an op, or any op inside an op or a block, passes the test
template <class Root, class Test>
bool any_op(const Root& root, const Test& test) {
  bool found = false;
  walk(root, [&](const Op& op) { found = found || test(op); });
  return found;
}

/// Visit each use of a value by an op or by anything inside it
template <class Visit>
void for_each_use(const Op& root, const Visit& visit) {
  walk(root, [&](const Op& op) {
    std::ranges::for_each(op.operands, visit);
    for (const Block& block : op.blocks) std::ranges::for_each(block.yields, visit);
  });
}

template <class Root>
bool has_synchronization(const Root& root) {
  return any_op(root, [](const Op& op) { return synchronizes(op.code); });
}

std::size_t count_ops(const Block& block);

/// Return, for each value, how many times it is used
std::vector<unsigned> count_uses(const Function& function);

/// Return, for each value, the op that has it as a result, or null
std::vector<const Op*> find_definitions(const Function& function);

/// Return, for each value, whether it is a tensor that the kernel never writes
std::vector<bool> find_read_only_tensors(const Function& function);

/// Return the values that an op uses and that are defined outside it, without repeats
Values captured_values(const Op& op);

/// Whether threads depend on their group: through barriers, collectives, shared memory or lanes
bool is_cooperative(const Function& function);

}  // namespace iron::ir
