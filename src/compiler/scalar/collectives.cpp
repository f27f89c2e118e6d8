#include "compiler/scalar/collectives.h"

#include "compiler/ir/rewriter.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;

Opcode simd_form_of(Opcode code) {
  if (code == Opcode::group_sum) return Opcode::simd_sum;
  return code == Opcode::group_max ? Opcode::simd_max : Opcode::simd_min;
}

class ReductionLowerer : public Rewriter {
 public:
  ReductionLowerer(const Function& function, Target target) : Rewriter(function), target_(target) {}

 protected:
  void rewrite(const Op& op) override {
    if (form_of(op.code) == Form::group)
      return bind(op.result(), reduce(op.code, mapped(op.operands[0])));
    if (op.code == Opcode::simd_max || op.code == Opcode::simd_min)
      return bind(op.result(), reduce_lanes(op.code, mapped(op.operands[0])));
    loop_depth_ += is_loop(op.code) ? 1 : 0;
    copy(op);
    loop_depth_ -= is_loop(op.code) ? 1 : 0;
  }

 private:
  // Metal's simd_max and simd_min say nothing of the two zeros or of NaN. So they get integers that
  // are in the order of the floats, with NaN at the end that loses.
  ValueId reduce_lanes(Opcode code, ValueId value) {
    if (target_ != Target::msl || code == Opcode::simd_sum || dtype(value) != f32 ||
        source().fast_math)
      return apply(code, {value});
    const auto reordered = [&](ValueId bits) {
      const ValueId flips =
          apply(Opcode::bit_and, apply(Opcode::shr, bits, 31), highest_integer(i32));
      return apply(Opcode::bit_xor, {bits, flips});
    };
    const ValueId loser = constant(i32, identity_of(combiner_of(code), i32));
    const ValueId is_nan = apply(Opcode::ne, {value, value});
    const ValueId key = apply(Opcode::select, {is_nan, loser, reordered(bit_cast(value, i32))});
    return bit_cast(reordered(apply(code, {key})), f32);
  }

  ValueId reduce(Opcode code, ValueId value) {
    const auto& schedule = source().schedule;
    const ValueId partial = reduce_lanes(simd_form_of(code), value);
    if (schedule && schedule->group.volume() <= simd_size) return partial;

    const ValueId partials = alloc({dtype(value), Space::shared}, max_group_size / simd_size);
    store_from_first_lane(partials, position(Opcode::simd_id), partial);
    effect(Opcode::barrier);

    // One barrier is enough if every SIMD-group has the lanes to add up the partials for itself,
    // and no later round of a loop can overwrite them.
    const bool all_full =
        schedule && !schedule->partial_groups && schedule->group.volume() % simd_size == 0;
    if (all_full && loop_depth_ == 0) return combine(code, partials);

    const ValueId total = alloc({dtype(value), Space::shared}, 1);
    if_else(apply(Opcode::eq, position(Opcode::simd_id), 0), [&] {
      store_from_first_lane(total, constant(u32, 0), combine(code, partials));
      return Values();
    });
    effect(Opcode::barrier);
    return read(total);
  }

  void store_from_first_lane(ValueId array, ValueId index, ValueId value) {
    if_else(apply(Opcode::eq, position(Opcode::lane_id), 0), [&] {
      store(array, index, {value});
      return Values();
    });
  }

  ValueId combine(Opcode code, ValueId partials) {
    ValueId threads = constant(u32, 1);
    for (unsigned axis = 0; axis < 3; ++axis)
      threads = apply(Opcode::mul, {threads, position(Opcode::group_size, axis)});
    const ValueId lane = position(Opcode::lane_id);
    const ValueId identity =
        constant_like(partials, identity_of(combiner_of(code), dtype(partials)));
    const Values partial = if_else(
        apply(Opcode::lt, {apply(Opcode::mul, lane, simd_size), threads}),
        [&] { return Values{load(partials, lane)}; }, [&] { return Values{identity}; });
    return reduce_lanes(simd_form_of(code), partial[0]);
  }

  Target target_;
  int loop_depth_ = 0;
};

}  // namespace

Function lower_group_reductions(const Function& function, Target target) {
  return ReductionLowerer(function, target).run();
}

}  // namespace iron::passes
