#include "compiler/trace/statement_order.h"

#include <algorithm>
#include <unordered_set>

#include "support/errors.h"

namespace iron::dsl {

void StatementOrder::note_inputs(const ir::Op& op) {
  for (const ir::ValueId made :
       op.code == ir::Opcode::store ? ir::Values{op.array()} : op.results) {
    if (made >= inputs_.size()) inputs_.resize(made + 1);
    inputs_[made] = op.operands;
  }
}

bool StatementOrder::depends_on(ir::ValueId value, const ir::Values& earlier) const {
  ir::Values pending{value};
  std::unordered_set<ir::ValueId> seen;
  while (!pending.empty()) {
    const ir::ValueId next = pending.back();
    pending.pop_back();
    if (std::ranges::find(earlier, next) != earlier.end()) return true;
    if (next < earlier.front() || next >= inputs_.size() || !seen.insert(next).second) continue;
    pending.insert(pending.end(), inputs_[next].begin(), inputs_[next].end());
  }
  return false;
}

void StatementOrder::add(Access access) {
  for (const Access& earlier : accesses_) {
    // A helper function's statements run inside the caller's, but in a defined order.
    const bool same_statement =
        earlier.scope == access.scope &&
        std::string_view(earlier.statement->function()) == access.statement->function();
    if (same_statement && earlier.array == access.array && (earlier.writes || access.writes) &&
        !depends_on(access.results.front(), earlier.results)) {
      throw error_at(
          access.statement->line(),
          "this statement accesses one array twice, once atomically, and C++ does not say which comes first: give the atomic a statement of its own");
    }
  }
  accesses_.push_back(std::move(access));
}

void StatementOrder::end_statement(const detail::Statement* statement) noexcept {
  std::erase_if(accesses_, [&](const Access& access) { return access.statement == statement; });
}

}  // namespace iron::dsl
