#include "compiler/tile/induction.h"

#include "compiler/ir/loop_scope.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "support/numbers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

class InductionExpander : public Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  void rewrite(const Op& op) override {
    const auto is_candidate = [&](ValueId value) { return is_integer(source().dtype(value)); };
    if (op.code != Opcode::for_range || !source().is_constant(op.operands[2]) ||
        std::ranges::none_of(op.results, is_candidate) ||
        !any_op(op, [&](const Op& inner) { return works_on_tiles(source(), inner); }))
      return copy(op);
    const LoopScope scope(source(), op);
    const Values bounds = mapped(op.controls());
    const Values initials = mapped(op.initials());
    std::vector<Advance> advances;
    for (std::size_t i = 0; i < initials.size(); ++i) {
      const Op* update = scope.definition(op.updates()[i]);
      const auto amount =
          is_candidate(op.results[i]) ? amount_of(scope, update, op.carried()[i]) : std::nullopt;
      if (amount) advances.push_back({i, update->code, before_loop(scope, *amount)});
    }
    const auto after = [&](Integer rounds, Values values) {
      for (const auto& [slot, code, amount] : advances)
        values[slot] =
            apply(code, {initials[slot], (rounds.to(dtype(amount)) * Integer(*this, amount)).id()});
      return values;
    };
    const auto round = [&](const Values& arguments) {
      const DType counting = unsigned_dtype(dtype(bounds[0]));
      const Integer counter(*this, arguments[0]);
      const Integer begin(*this, bounds[0]);
      const Integer step(*this, bounds[2]);
      const Integer passed =
          begin.is(0) && step.is(1) ? counter : (counter - begin).to(counting) / step.to(counting);
      Values own = after(passed, {arguments.begin() + 1, arguments.end()});
      own.insert(own.begin(), arguments[0]);
      return inline_block(op.blocks[0], own);
    };
    const Values results = for_range(bounds[0], bounds[1], bounds[2], initials, round);
    bind(op.results, after(count_rounds(*this, bounds), results));
  }

 private:
  struct Advance {
    std::size_t slot;
    Opcode code;
    ValueId amount;
  };

  static std::optional<ValueId> amount_of(const LoopScope& scope, const Op* update,
                                          ValueId carried) {
    if (update == nullptr || (update->code != Opcode::add && update->code != Opcode::sub))
      return std::nullopt;
    const bool is_swapped = update->code == Opcode::add && update->operands[1] == carried;
    const ValueId amount = update->operands[is_swapped ? 0 : 1];
    return update->operands[is_swapped ? 1 : 0] == carried && scope.is_invariant(amount)
               ? std::optional(amount)
               : std::nullopt;
  }

  // Computes an invariant value ahead of its place.
  ValueId before_loop(const LoopScope& scope, ValueId value) {
    if (const Op* op = scope.definition(value); op != nullptr && !is_mapped(value)) {
      for (const ValueId operand : op->operands) before_loop(scope, operand);
      copy(*op);
    }
    return mapped(value);
  }
};

}  // namespace

Integer count_rounds(Builder& builder, const Values& bounds) {
  const Integer begin(builder, bounds[0]);
  const Integer end(builder, bounds[1]);
  const DType counting = unsigned_dtype(builder.dtype(bounds[0]));
  const Integer span = (end - begin).to(counting);
  return (begin < end)
      .choose(((span - 1) / Integer(builder, bounds[2]).to(counting)) + 1, span.like(0));
}

Function expand_induction_variables(const Function& function) {
  return InductionExpander(function).run();
}

}  // namespace iron::passes::tiles
