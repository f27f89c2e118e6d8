#include "dsl/mask_selected_loads.h"

#include <array>
#include <map>
#include <optional>
#include <unordered_set>

#include "dsl/provenance.h"
#include "ir/rewriter.h"
#include "ir/walk.h"

namespace iron::dsl {
namespace {

using namespace ir;

// These keep the pass linear in a long chain of selects. The rest of a larger arm is left in place.
constexpr std::size_t max_arm_ops = 512;
constexpr unsigned max_nesting = 16;

// The ops that only one arm of a select uses, in order. They move to just before the select.
using ArmOps = std::vector<const Op*>;

struct MaskedSelect {
  std::array<ArmOps, 2> arms;
  unsigned nesting = 1;
};

class Masker : public Rewriter {
 public:
  explicit Masker(const Function& function)
      : Rewriter(function),
        definitions_(find_definitions(function)),
        uses_(count_uses(function)),
        provenance_(find_provenance(function)),
        follows_load_(function.values.size()) {
    plan(function.body);
  }

  bool has_work() const { return !selects_.empty(); }

 protected:
  void rewrite(const Op& op) override {
    if (!moved_.contains(&op)) emit(op, {});
  }

 private:
  bool is_variable(ValueId array) const {
    const Op* made = definitions_[array];
    return source().space(array) == Space::local && made->immediate == 1;
  }

  bool is_maskable(const Op& op) const {
    return op.code == Opcode::gather || (op.code == Opcode::load && !is_variable(op.array()));
  }

  bool holds_loads_back(const Op& root) const {
    return any_op(root, [&](const Op& op) {
      return (writes_memory(op.code) && !is_variable(op.array())) || op.code == Opcode::fence ||
             form_of(op.code) == Form::barrier;
    });
  }

  // A condition that only tests data cannot bound an index that the host checks before the launch.
  // Such a load keeps its place, where it can be merged with its neighbours.
  bool could_guard(ValueId condition, const Op& load) const {
    const Provenance tested = provenance_[condition];
    return !tested.data || tested.position || provenance_[load.index()].data ||
           load.code == Opcode::gather;
  }

  void plan(const Block& block) {
    const Op* first_movable = block.ops.data();
    for (const Op& op : block.ops) {
      for (const Block& inner : op.blocks) plan(inner);
      if (holds_loads_back(op)) first_movable = &op + 1;
      if (op.code == Opcode::select) plan_select(op, {first_movable, &op});
      const bool follows =
          is_maskable(op) ||
          (is_elementwise(op.code) &&
           std::ranges::any_of(op.operands, [&](ValueId v) { return follows_load_[v]; }));
      for (const ValueId result : op.results) follows_load_[result] = follows;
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
      if (!follows_load_[value] || std::less()(op, movable.data()) ||
          !std::less()(op, movable.data() + movable.size()) || nesting_of(op) == max_nesting)
        continue;
      unsigned uses = 0;
      for (const ValueId result : op->results) uses += uses_[result];
      if (++uses_seen[op] < uses) continue;
      arm.push_back(op);
      pending.insert(pending.end(), op->operands.begin(), op->operands.end());
    }
    return arm;
  }

  void emit(const Op& op, std::optional<ValueId> mask) {
    if (const auto found = selects_.find(&op); found != selects_.end()) {
      for (std::size_t k = 0; k < 2; ++k) {
        const ArmOps& arm = found->second.arms.at(k);
        if (arm.empty()) continue;
        set_line(op.line);
        ValueId chosen = mapped(op.operands[0]);
        if (k == 1) chosen = apply(Opcode::bit_not, {chosen});
        if (mask) chosen = apply(Opcode::bit_and, {*mask, chosen});
        for (const Op* inner : arm) emit(*inner, chosen);
      }
    }
    set_line(op.line);
    if (!mask || !is_maskable(op) ||
        !target().shape(*mask).broadcasts_to(source().shape(op.result())))
      return copy(op);
    op.code == Opcode::gather ? emit_gather(op, *mask) : emit_load(op, *mask);
  }

  void emit_gather(const Op& op, ValueId mask) {
    Values operands = mapped(op.operands);
    operands[2] = apply(Opcode::bit_and, {operands[2], mask});
    bind(op.result(),
         make_tile(op.code, operands, source().dtype(op.result()), source().shape(op.result())));
  }

  void emit_load(const Op& op, ValueId mask) {
    const ValueId zero = constant(source().dtype(op.result()), 0);
    Values held;
    for (std::size_t k = 0; k < op.width(); ++k) held.push_back(variable(zero));
    when(mask, [&] {
      const Values loaded = load(mapped(op.array()), mapped(op.index()), op.width(), op.immediate);
      for (std::size_t k = 0; k < op.width(); ++k) write(held[k], loaded[k]);
    });
    for (std::size_t k = 0; k < op.width(); ++k) bind(op.results[k], read(held[k]));
  }

  std::vector<const Op*> definitions_;
  std::vector<unsigned> uses_;
  std::vector<Provenance> provenance_;
  std::vector<bool> follows_load_;
  std::unordered_map<const Op*, MaskedSelect> selects_;
  std::unordered_set<const Op*> moved_;
};

}  // namespace

Function mask_selected_loads(Function function) {
  Masker masker(function);
  return masker.has_work() ? masker.run() : std::move(function);
}

}  // namespace iron::dsl
