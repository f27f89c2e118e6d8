#include "compiler/targets/cpu/loop_interchange.h"

#include <utility>

#include "compiler/ir/cpu_lanes.h"
#include "compiler/ir/rewriter.h"
#include "compiler/scalar/unroll_and_jam.h"

namespace iron::passes {
namespace {

using namespace ir;

class Lockstepper : public Rewriter {
 public:
  explicit Lockstepper(const Function& function)
      : Rewriter(function),
        in_vector_(vector_uniformity(function)),
        in_group_(group_uniformity(function)),
        definitions_(find_definitions(function)) {}

 protected:
  void rewrite(const Op& op) override {
    if (op.blocks.empty()) return copy(op);
    const bool was_together = together_;
    together_ = together_ && !in_group_.diverges(op);
    was_together&& streams(op) ? rewrite_range(op) : copy(op);
    together_ = was_together;
  }

 private:
  bool streams(const Op& op) const {
    if (op.code != Opcode::for_range || has_synchronization(op)) return false;
    if (source().required_schedule().group.volume() <= max_cpu_lanes) return false;
    const Variation begin = in_group_[op.operands[0]];
    if (!begin.is_linear() || begin.stride < 0) return false;
    if (!in_group_.is_uniform(op.operands[1]) || !in_group_.is_uniform(op.operands[2]))
      return false;
    return any_op(op, [&](const Op& inner) {
      return accesses_memory(inner.code) && source().space(inner.array()) == Space::device &&
             is_consecutive(inner, in_vector_);
    });
  }

  // Whether a value is `thread_index` times a constant, so that it rises from 0 without wrapping.
  bool rises_from_zero(ValueId value) const {
    const Op* op = definitions_[value];
    if (op == nullptr) return false;
    const bool scales = op->code == Opcode::cast ||
                        (op->code == Opcode::mul && source().is_constant(op->operands[1]));
    return op->code == Opcode::thread_index || (scales && rises_from_zero(op->operands[0]));
  }

  // A barrier costs a CPU nothing. It only tells the later passes where the threads must meet.
  Values end_round(Values yields) {
    effect(Opcode::barrier);
    return yields;
  }

  void rewrite_range(const Op& op) {
    const ValueId begin = mapped(op.operands[0]);
    const ValueId end = mapped(op.operands[1]);
    const ValueId step = mapped(op.operands[2]);
    const Block& body = op.blocks.front();
    if (!in_group_.diverges(op)) {
      return bind(op.results,
                  for_range(begin, end, step, mapped(op.initials()), [&](const Values& arguments) {
                    return end_round(inline_block(body, arguments));
                  }));
    }

    // The group counts from its least start, and each thread keeps its distance from that.
    const bool from_zero = rises_from_zero(op.operands[0]);
    const ValueId least = from_zero ? constant_like(begin, 0) : apply(Opcode::group_min, {begin});
    const ValueId distance = apply(Opcode::sub, {begin, least});
    const ValueId takes_part = from_zero ? constant(boolean, 1) : apply(Opcode::lt, {begin, end});
    bind(op.results, for_range(least, end, step, mapped(op.initials()), [&](Values arguments) {
           Values unchanged(arguments.begin() + 1, arguments.end());
           arguments[0] = apply(Opcode::add, {arguments[0], distance});
           const ValueId runs =
               apply(Opcode::bit_and, {apply(Opcode::lt, {arguments[0], end}), takes_part});
           return end_round(if_else(
               runs, [&] { return inline_block(body, arguments); }, [&] { return unchanged; }));
         }));
  }

  Uniformity in_vector_;
  Uniformity in_group_;
  std::vector<const Op*> definitions_;
  bool together_ = true;
};

}  // namespace

Function interchange_loops(const Function& function) { return Lockstepper(function).run(); }

}  // namespace iron::passes
