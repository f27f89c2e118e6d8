#include "compiler/scalar/mask_loads.h"

#include <array>
#include <map>
#include <optional>
#include <unordered_set>

#include "compiler/ir/provenance.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"

namespace iron::passes {
namespace {

using namespace ir;

// These keep the pass linear in a long chain of selects. The rest of a larger arm is left in place.
constexpr std::size_t max_arm_ops = 512;
constexpr unsigned max_nesting = 16;
constexpr std::size_t max_terms = 8;

// The ops that only one arm of a select uses, in order. They move to just before the select.
using ArmOps = std::vector<const Op*>;

struct MaskedSelect {
  std::array<ArmOps, 2> arms;
  unsigned nesting = 1;
};

// A mask is a conjunction, so that a load can take the terms that fit its shape.
struct Term {
  ValueId condition;
  bool is_negated;
};
using Mask = std::vector<Term>;

bool is_read(const Op& op) { return op.code == Opcode::load || op.code == Opcode::gather; }

class Masker : public Rewriter {
 public:
  explicit Masker(const Function& function)
      : Rewriter(function),
        definitions_(find_definitions(function)),
        uses_(count_uses(function)),
        provenance_(function),
        follows_read_(function.values.size()) {
    plan(function.body);
  }

 protected:
  void rewrite(const Op& op) override {
    if (!moved_.contains(&op)) emit(op, {});
  }

 private:
  // A read, or a branch or a loop that does nothing but read and compute.
  bool is_maskable(const Op& op) const {
    if (op.blocks.empty()) return is_read(op);
    return any_op(op, is_read) &&
           !any_op(op,
                   [&](const Op& inner) {
                     return works_on_tiles(source(), inner) ||
                            (!is_pure(inner.code) && !is_read(inner) && inner.blocks.empty());
                   }) &&
           std::ranges::none_of(op.results, [&](ValueId value) { return source().is_tile(value); });
  }

  static bool holds_reads_back(const Op& op) {
    return writes_memory(op.code) || op.code == Opcode::fence || form_of(op.code) == Form::barrier;
  }

  // A read may have that mask already. And a condition that only tests data cannot bound an index
  // that the host checks, so such a load keeps its place, where it merges with its neighbours.
  bool could_guard(ValueId condition, const Op& op) const {
    if (op.code == Opcode::if_else) return op.operands[0] != condition;
    if (op.code == Opcode::gather) return op.operands[2] != condition;
    return op.code != Opcode::load || !provenance_.is_from_data(condition) ||
           provenance_.is_from_position(condition) || provenance_.is_from_data(op.index()) ||
           provenance_.is_reached_by_data(op) || !source().is_parameter(op.array());
  }

  void plan(const Block& block) {
    const Op* first_movable = block.ops.data();
    for (const Op& op : block.ops) {
      for (const Block& inner : op.blocks) plan(inner);
      if (any_op(op, holds_reads_back)) first_movable = &op + 1;
      if (op.code == Opcode::select) plan_select(op, {first_movable, &op});
      const auto follows_read = [&](ValueId value) -> bool { return follows_read_[value]; };
      const bool follows = is_maskable(op) || (is_elementwise(op.code) &&
                                               std::ranges::any_of(op.operands, follows_read));
      for (const ValueId result : op.results) follows_read_[result] = follows;
    }
  }

  void plan_select(const Op& select, std::span<const Op> movable) {
    MaskedSelect masked;
    for (std::size_t k = 0; k < 2; ++k) {
      ArmOps arm = used_only_by(select.operands[k + 1], movable);
      if (std::ranges::none_of(arm, [&](const Op* op) {
            return is_maskable(*op) && could_guard(select.operands[0], *op);
          }))
        continue;
      for (const Op* op : arm) masked.nesting = std::max(masked.nesting, nesting_of(op) + 1);
      // What an inner select has taken moves with it.
      std::erase_if(arm, [&](const Op* op) { return !moved_.insert(op).second; });
      std::ranges::sort(arm);
      masked.arms.at(k) = std::move(arm);
      selects_[&select] = masked;
    }
  }

  unsigned nesting_of(const Op* op) const {
    const auto found = selects_.find(op);
    return found == selects_.end() ? 0 : found->second.nesting;
  }

  ArmOps used_only_by(ValueId arm_value, std::span<const Op> movable) const {
    ArmOps arm;
    std::map<const Op*, unsigned> uses_seen;
    for (Values pending{arm_value}; !pending.empty() && arm.size() < max_arm_ops;) {
      const ValueId value = pending.back();
      pending.pop_back();
      const Op* op = definitions_[value];
      if (!follows_read_[value] || std::less()(op, movable.data()) ||
          !std::less()(op, movable.data() + movable.size()) || nesting_of(op) == max_nesting)
        continue;
      unsigned uses = 0;
      for (const ValueId result : op->results) uses += uses_[result];
      if (++uses_seen[op] < uses) continue;
      arm.push_back(op);
      for_each_use(*op, [&](ValueId used) { pending.push_back(used); });
    }
    return arm;
  }

  void add_terms(Mask& mask, Term term) const {
    const Op* op = definitions_[term.condition];
    const bool splits = op != nullptr && mask.size() < max_terms &&
                        source().is_tile(term.condition) &&
                        op->code == (term.is_negated ? Opcode::bit_or : Opcode::bit_and);
    if (!splits) return mask.push_back(term);
    for (const ValueId part : op->operands) add_terms(mask, {part, term.is_negated});
  }

  std::optional<ValueId> condition_for(const Mask& mask, Shape shape) {
    std::optional<ValueId> all;
    for (const auto& [condition, is_negated] : mask) {
      if (!source().shape(condition).broadcasts_to(shape)) continue;
      const ValueId holds =
          is_negated ? apply(Opcode::bit_not, {mapped(condition)}) : mapped(condition);
      all = all ? apply(Opcode::bit_and, {*all, holds}) : holds;
    }
    return all;
  }

  void emit(const Op& op, const Mask& mask) {
    if (const auto found = selects_.find(&op); found != selects_.end()) {
      for (std::size_t k = 0; k < 2; ++k) {
        Mask chosen = mask;
        add_terms(chosen, {op.operands[0], k == 1});
        for (const Op* inner : found->second.arms.at(k)) emit(*inner, chosen);
      }
    }
    set_line(op.line);
    const std::optional<ValueId> condition = !mask.empty() && is_maskable(op)
                                                 ? condition_for(mask, source().shape(op.result()))
                                                 : std::nullopt;
    if (!condition) return copy(op);
    op.code == Opcode::gather ? emit_gather(op, *condition) : emit_branch(op, *condition);
  }

  void emit_gather(const Op& op, ValueId condition) {
    Values operands = mapped(op.operands);
    operands[2] = apply(Opcode::bit_and, {operands[2], condition});
    bind(op.result(),
         make_tile(op.code, operands, source().dtype(op.result()), source().shape(op.result())));
  }

  void emit_branch(const Op& op, ValueId condition) {
    const auto results = [&] {
      copy(op);
      return mapped(op.results);
    };
    const auto zeros = [&] {
      Values values;
      for (const ValueId result : op.results) values.push_back(constant(source().dtype(result), 0));
      return values;
    };
    bind(op.results, if_else(condition, results, zeros));
  }

  std::vector<const Op*> definitions_;
  std::vector<unsigned> uses_;
  Provenance provenance_;
  std::vector<bool> follows_read_;
  std::unordered_map<const Op*, MaskedSelect> selects_;
  std::unordered_set<const Op*> moved_;
};

}  // namespace

bool may_select_loads(const Function& function) {
  return any_op(function.body, [](const Op& op) { return op.code == Opcode::select; });
}

Function mask_selected_loads(const Function& function) { return Masker(function).run(); }

}  // namespace iron::passes
