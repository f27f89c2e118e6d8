#include "compiler/targets/cuda/tile/rotate_loops.h"

#include <unordered_set>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/walk.h"
#include "compiler/targets/cuda/tile/registers.h"
#include "compiler/tile/engine.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// How a loop's body is cut in two.
struct Cut {
  const Op* first_dot = nullptr;
  const Op* last_dot = nullptr;
  std::size_t slot = 0;  // The carried tile that the last dot adds to.
  std::unordered_set<const Op*> deferred = {};
  Values handed_on = {};  // What deferred ops need from the rest of their round.
};

class Cutter {
 public:
  Cutter(const Function& function, const Machine& machine, const RingPlan& plan)
      : function_(&function),
        machine_(machine),
        plan_(&plan),
        products_(function, machine),
        definitions_(find_definitions(function)),
        uses_(count_uses(function)) {}

  std::optional<Cut> cut(const Op& loop) const {
    Cut cut;
    for (const Op& op : loop.blocks[0].ops) {
      if (op.code == Opcode::dot) (cut.first_dot == nullptr ? cut.first_dot : cut.last_dot) = &op;
    }
    if (cut.last_dot == nullptr || !can_run_together(*cut.first_dot, *cut.last_dot))
      return std::nullopt;
    const auto updates = loop.updates();
    if (std::ranges::count(updates, cut.first_dot->result()) > 0) return std::nullopt;
    cut.slot = static_cast<std::size_t>(std::ranges::find(updates, cut.last_dot->result()) -
                                        updates.begin());
    if (cut.slot == updates.size() || uses_[cut.last_dot->result()] != 1 || !defer_sums(loop, cut))
      return std::nullopt;
    defer_operands(loop, cut);
    const auto is_load = [&](ValueId value) { return products_.source_of(value).is_loaded(); };
    return std::ranges::any_of(cut.handed_on, is_load) ? std::nullopt : std::optional(cut);
  }

 private:
  bool can_overlap(const Op& dot) const {
    const Product product = products_.describe(dot);
    const Products::Source left = products_.source_of(dot.operands[0]);
    const auto is_in_ring = [&](const Products::Source& operand) {
      const Prefetch* ring = plan_->ring_of(operand.definition);
      return ring != nullptr && ring->feeds_dots;
    };
    return can_run_on(product) && batches_of(product) == 1 &&
           ((!left.is_transposed && !left.is_loaded()) || is_in_ring(left)) &&
           is_in_ring(products_.source_of(dot.operands[1]));
  }

  bool can_run_together(const Op& first, const Op& last) const {
    const unsigned words = function_->shape(first.result()).elements() +
                           function_->shape(last.result()).elements() +
                           (function_->shape(last.operands[0]).elements() / 2);
    return can_overlap(first) && can_overlap(last) &&
           (words / machine_.threads) + spare_registers <=
               consumer_registers(machine_.threads, function_->required_schedule().resident);
  }

  // Defers all that uses the carried sums, and returns whether that leads only to the last dot.
  static bool defer_sums(const Op& loop, Cut& cut) {
    std::unordered_set<ValueId> late{loop.carried()[cut.slot]};
    for (const Op& op : loop.blocks[0].ops) {
      bool is_late = &op == cut.last_dot;
      for_each_use(op, [&](ValueId value) { is_late = is_late || late.contains(value); });
      if (!is_late) continue;
      if (&op != cut.last_dot && !is_elementwise(op.code)) return false;
      cut.deferred.insert(&op);
      late.insert(op.result());
    }
    return std::ranges::count_if(loop.updates(),
                                 [&](ValueId value) { return late.contains(value); }) == 1;
  }

  // A streamed operand is not carried: its load is deferred too.
  void defer_operands(const Op& loop, Cut& cut) const {
    const Block& body = loop.blocks[0];
    std::unordered_set<ValueId> early(body.arguments.begin(), body.arguments.end());
    for (const Op& op : body.ops) early.insert(op.results.begin(), op.results.end());
    for (ValueId value : std::span(cut.last_dot->operands).first(2)) {
      for (const Op* op = nullptr; early.contains(value) && uses_[value] == 1;
           value = op->operands[0]) {
        op = definitions_[value];
        if (op == nullptr || (op->code != Opcode::transpose && plan_->ring_of(op) == nullptr))
          break;
        cut.deferred.insert(op);
      }
    }
    early.erase(loop.carried()[cut.slot]);
    for (const Op* op : cut.deferred) early.erase(op->result());
    for (const Op& op : body.ops) {
      if (!cut.deferred.contains(&op)) continue;
      std::ranges::copy_if(op.operands, std::back_inserter(cut.handed_on),
                           [&](ValueId value) { return early.erase(value) > 0; });
    }
  }

  const Function* function_;
  Machine machine_;
  const RingPlan* plan_;
  Products products_;
  std::vector<const Op*> definitions_;
  std::vector<unsigned> uses_;
};

class LoopRotator : public Rewriter {
 public:
  LoopRotator(const Function& function, const Machine& machine, const RingPlan& plan)
      : Rewriter(function), plan_(&plan), cutter_(function, machine, plan) {}

  bool has_rotated() const { return has_rotated_; }

 protected:
  void rewrite(const Op& op) override {
    if (plan_->ring_of(&op) != nullptr) return copy_into_ring(op);
    if (op.code != Opcode::for_range || op.attributes.is_rolled) return copy(op);
    const auto cut = cutter_.cut(op);
    if (!cut) return copy(op);
    has_rotated_ = true;
    const Values bounds = mapped(op.controls());
    const Values initials = mapped(op.initials());
    const auto rounds = [&] {
      const Values opened = first_round(op, *cut, bounds[0], initials);
      Values state =
          for_range(apply(Opcode::add, {bounds[0], bounds[2]}), bounds[1], bounds[2], opened,
                    [&](const Values& arguments) { return later_round(op, *cut, arguments); });
      take_over(op, *cut, state);
      rewrite_if(op, [&](const Op& inner) { return cut->deferred.contains(&inner); });
      state[cut->slot] = mapped(cut->last_dot->result());
      state.resize(initials.size());
      return state;
    };
    bind(op.results, if_else(apply(Opcode::lt, {bounds[0], bounds[1]}), rounds,
                             [&] { return Values(initials); }));
  }

 private:
  void copy_into_ring(const Op& op) {
    Attributes attributes = op.attributes;
    attributes.ring = op.result() + 1;
    bind(op.result(), make_tile(op.code, mapped(op.operands), source().dtype(op.result()),
                                source().shape(op.result()), attributes));
  }

  template <class Test>
  void rewrite_if(const Op& loop, const Test& test) {
    for (const Op& op : loop.blocks[0].ops) {
      if (test(op)) rewrite_ops({&op, 1});
    }
  }

  // The state between rounds is the loop's own carried values, and then those handed on.
  Values state_after(const Op& loop, const Cut& cut, ValueId sums) {
    bind(cut.last_dot->result(), sums);
    Values state = mapped(loop.updates());
    std::ranges::copy(mapped(cut.handed_on), std::back_inserter(state));
    return state;
  }

  void take_over(const Op& loop, const Cut& cut, const Values& state) {
    bind(loop.carried()[cut.slot], state[cut.slot]);
    bind(cut.handed_on, {state.end() - std::ssize(cut.handed_on), state.end()});
  }

  Values first_round(const Op& loop, const Cut& cut, ValueId counter, const Values& initials) {
    bind(loop.blocks[0].arguments[0], counter);
    bind(loop.carried(), initials);
    rewrite_if(loop, [&](const Op& op) { return !cut.deferred.contains(&op); });
    return state_after(loop, cut, initials[cut.slot]);
  }

  Values later_round(const Op& loop, const Cut& cut, const Values& arguments) {
    const Values state(arguments.begin() + 1, arguments.end());
    const auto is_deferred = [&](const Op& op) { return cut.deferred.contains(&op); };
    bind(loop.blocks[0].arguments, arguments);
    rewrite_if(loop, [&](const Op& op) { return !is_deferred(op) && &op < cut.first_dot; });
    copy(*cut.first_dot);

    const Values current = mapped(cut.handed_on);
    take_over(loop, cut, state);
    rewrite_if(loop, [&](const Op& op) { return is_deferred(op) && &op != cut.last_dot; });
    copy(*cut.last_dot);

    bind(cut.handed_on, current);
    rewrite_if(loop, [&](const Op& op) { return !is_deferred(op) && &op > cut.first_dot; });
    return state_after(loop, cut, mapped(cut.last_dot->result()));
  }

  const RingPlan* plan_;
  Cutter cutter_;
  bool has_rotated_ = false;
};

}  // namespace

std::optional<Function> rotate_loops(const Function& function, const Machine& machine,
                                     const RingPlan& plan) {
  LoopRotator rotator(function, machine, plan);
  Function rotated = rotator.run();
  return rotator.has_rotated() ? std::optional(std::move(rotated)) : std::nullopt;
}

}  // namespace iron::passes::tiles
