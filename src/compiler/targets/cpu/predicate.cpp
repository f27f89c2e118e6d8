#include "compiler/targets/cpu/predicate.h"

#include <utility>

#include "compiler/ir/cpu_lanes.h"
#include "compiler/ir/rewriter.h"

namespace iron::passes {
namespace {

using namespace ir;

class Predicator : public Rewriter {
 public:
  explicit Predicator(const Function& function)
      : Rewriter(function), in_group_(group_uniformity(function)) {}

 protected:
  void rewrite(const Op& op) override {
    if (!op.blocks.empty() && has_synchronization(op)) {
      if (!in_group_.diverges(op)) return copy(op);
      return op.code == Opcode::if_else ? flatten_branch(op) : flatten_loop(op);
    }
    // Code under a flag runs only if some thread has it, so the group's own loads are safe.
    const bool unguarded = is_pure(op.code) || op.code == Opcode::alloc ||
                           form_of(op.code) == Form::barrier || op.code == Opcode::simd_shuffle ||
                           (op.code == Opcode::load && in_group_.is_uniform(op.result()));
    if (!active_ || unguarded) return copy(op);
    synchronizes(op.code) ? mask_collective(op, *active_) : guard(op, *active_);
  }

 private:
  ValueId among_active(ValueId condition) {
    return active_ ? apply(Opcode::bit_and, {*active_, condition}) : condition;
  }

  ValueId holds_for_any_thread(ValueId flag) {
    const ValueId number = apply(Opcode::select, {flag, constant(u32, 1), constant(u32, 0)});
    return apply(Opcode::ne, apply(Opcode::group_max, {number}), 0);
  }

  Values zeros_like(const Values& source_values) {
    Values zeros;
    for (const ValueId value : source_values) zeros.push_back(constant(source().dtype(value), 0));
    return zeros;
  }

  Values choose(ValueId condition, std::span<const ValueId> a, std::span<const ValueId> b) {
    Values chosen;
    for (std::size_t i = 0; i < b.size(); ++i)
      chosen.push_back(apply(Opcode::select, {condition, a[i], b[i]}));
    return chosen;
  }

  Values under_flag(std::optional<ValueId> flag, const Arm& code) {
    const std::optional<ValueId> outer = std::exchange(active_, flag);
    Values values = code();
    active_ = outer;
    return values;
  }

  void guard(const Op& op, ValueId flag) {
    const Arm unguarded = [&] {
      copy(op);
      return mapped(op.results);
    };
    bind(op.results, if_else(
                         flag, [&] { return under_flag(std::nullopt, unguarded); },
                         [&] { return zeros_like(op.results); }));
  }

  void mask_collective(const Op& op, ValueId flag) {
    const ValueId value = mapped(op.operands[0]);
    const std::uint64_t neutral =
        op.code == Opcode::simd_ballot ? 0 : identity_of(combiner_of(op.code), dtype(value));
    bind(op.result(),
         apply(op.code, {apply(Opcode::select, {flag, value, constant_like(value, neutral)})}));
  }

  void flatten_branch(const Op& op) {
    const ValueId condition = mapped(op.operands[0]);
    const auto arm = [&](const Block& block, ValueId taken) {
      if (block.ops.empty()) return mapped(block.yields);
      const ValueId flag = among_active(taken);
      return if_else(
          holds_for_any_thread(flag),
          [&] { return under_flag(flag, [&] { return inline_block(block); }); },
          [&] { return zeros_like(op.results); });
    };
    const Values first = arm(op.blocks[0], condition);
    const Values second = arm(op.blocks[1], apply(Opcode::bit_not, {condition}));
    bind(op.results, choose(condition, first, second));
  }

  // Carries the loop's own values, then each thread's results so far, then its flag. Keeping the
  // results apart leaves a value that was uniform inside the loop still uniform.
  void flatten_loop(const Op& op) {
    const bool counts = op.code == Opcode::for_range;
    const Values operands = mapped(op.operands);
    Values initials = mapped(op.initials());
    const ValueId enters =
        among_active(counts ? apply(Opcode::lt, {operands[0], operands[1]}) : constant(boolean, 1));
    const auto own_count = std::ssize(op.blocks.front().arguments);

    const Body round = [&](const Values& carried) {
      const ValueId flag = carried.back();
      Values next = under_flag(flag, [&] {
        return inline_block(op.blocks.front(), {carried.begin(), carried.begin() + own_count});
      });
      set_line(op.line);
      const Values results = choose(flag, next, {carried.begin() + own_count, carried.end() - 1});
      if (counts) {
        next.insert(next.begin(), apply(Opcode::add, {carried[0], operands[2]}));
        next.push_back(apply(Opcode::lt, {next.front(), operands[1]}));
      }
      const ValueId stays = apply(Opcode::bit_and, {flag, next.back()});
      next.pop_back();
      next.insert(next.end(), results.begin(), results.end());
      next.insert(next.end(), {stays, holds_for_any_thread(stays)});
      return next;
    };
    const Arm run_loop = [&] {
      Values carried = counts ? Values{operands[0]} : Values();
      for (int copies = 0; copies < 2; ++copies)
        carried.insert(carried.end(), initials.begin(), initials.end());
      carried.push_back(enters);
      const Values last = loop(carried, round);
      return Values(last.begin() + own_count, last.end() - 1);
    };
    bind(op.results, counts
                         ? if_else(holds_for_any_thread(enters), run_loop, [&] { return initials; })
                         : run_loop());
  }

  Uniformity in_group_;
  std::optional<ValueId> active_;  // Absent where every thread is.
};

}  // namespace

Function predicate_divergent_synchronization(const Function& function) {
  return Predicator(function).run();
}

}  // namespace iron::passes
