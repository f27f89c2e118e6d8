// Operations across threads. `simd_` ones cover the active lanes of a SIMD-group. `group_` ones
// cover the group, and every thread of it must reach them. f16 and bf16 accumulate in f32.
#pragma once

#include <iron/dsl/math.h>
#include <iron/dsl/position.h>
#include <iron/grid.h>

namespace iron {

#define IRON_DETAIL_COLLECTIVE_OF(name, Argument)                                   \
  template <DType D>                                                                \
  detail::Computed<Value, D> name(const Argument& x, SourceLine line = here()) {    \
    static_assert(D != boolean, "iron: " #name " needs a number: see simd_ballot"); \
    return detail::Computed<Value, D>(detail::apply(#name, x.snapshot(line)));      \
  }
#define IRON_DETAIL_COLLECTIVE(name)        \
  IRON_DETAIL_COLLECTIVE_OF(name, Value<D>) \
  IRON_DETAIL_COLLECTIVE_OF(name, Promoted<Value<D>>)

IRON_DETAIL_COLLECTIVE(simd_sum)
IRON_DETAIL_COLLECTIVE(simd_product)
IRON_DETAIL_COLLECTIVE(simd_max)
IRON_DETAIL_COLLECTIVE(simd_min)
IRON_DETAIL_COLLECTIVE(simd_prefix_exclusive_sum)
IRON_DETAIL_COLLECTIVE(group_sum)
IRON_DETAIL_COLLECTIVE(group_max)
IRON_DETAIL_COLLECTIVE(group_min)

#undef IRON_DETAIL_COLLECTIVE
#undef IRON_DETAIL_COLLECTIVE_OF

template <Traced X, DType D = X::dtype>
detail::Computed<Value, D> simd_prefix_inclusive_sum(const X& x, SourceLine line = here()) {
  return Operand<D>(simd_prefix_exclusive_sum(x, line), line) + x;
}

/// Return a bit for each active lane where the condition holds
inline Value<u32> simd_ballot(Operand<boolean> condition) {
  return Value<u32>(detail::apply("simd_ballot", condition));
}

inline Value<boolean> simd_any(Operand<boolean> condition, SourceLine line = here()) {
  return Operand<u32>(0, line) != simd_ballot(condition);
}

inline Value<boolean> simd_all(Operand<boolean> condition, SourceLine line = here()) {
  return Operand<u32>(0, line) ==
         Value<u32>(detail::apply("simd_ballot", detail::apply("bit_not", condition)));
}

/// Return `x` as another lane has it. That lane, taken modulo 32, must be active.
template <Traced X, DType D = X::dtype>
detail::Result<D, X> simd_shuffle(const X& x, Operand<u32> lane, SourceLine line = here()) {
  return detail::Result<D, X>(detail::apply("simd_shuffle", x.snapshot(line), lane));
}

/// Do as `simd_shuffle` does, where every lane names the same one
template <Traced X, DType D = X::dtype>
detail::Result<D, X> simd_broadcast(const X& x, Operand<u32> lane, SourceLine line = here()) {
  return simd_shuffle(x, lane, line);
}

/// Return `x` from the lane whose number differs in the bits of `mask`
template <Traced X, DType D = X::dtype>
detail::Result<D, X> simd_shuffle_xor(const X& x, Operand<u32> mask, SourceLine line = here()) {
  return simd_shuffle(x, {mask ^ lane_id(line), line}, line);
}

/// Return `x` from `delta` lanes above, or the lane's own where there is no such lane
template <Traced X, DType D = X::dtype>
detail::Result<D, X> simd_shuffle_down(const X& x, Operand<u32> delta, SourceLine line = here()) {
  const Value<u32> lane = lane_id(line);
  const Value<boolean> exists = delta < Operand<u32>(simd_size, line) - lane;
  return simd_shuffle(x, {select({exists, line}, delta + lane, lane, line), line}, line);
}

/// Return `x` from `delta` lanes below, or the lane's own where there is no such lane
template <Traced X, DType D = X::dtype>
detail::Result<D, X> simd_shuffle_up(const X& x, Operand<u32> delta, SourceLine line = here()) {
  const Value<u32> lane = lane_id(line);
  const Value<u32> below(detail::apply("sub", lane.snapshot(line), delta));
  return simd_shuffle(x, {select({delta <= lane, line}, below, lane, line), line}, line);
}

}  // namespace iron
