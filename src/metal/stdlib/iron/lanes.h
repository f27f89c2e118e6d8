// Moves and combines values among a run of lanes: 32 for a SIMD-group, and 4 for a quad-group.
#pragma once

#include "builtins.h"
#include "componentwise.h"

namespace __iron {

// Metal's SIMD-group functions take neither Booleans nor 64-bit integers.
template <class T, class E = element_t<T>>
constexpr bool fits_lane = __is_arithmetic(E) && !__is_same(E, bool) && sizeof(E) <= 4;

template <class T>
using lane_t = enable_if_t<fits_lane<T>, unpacked_t<T>>;

template <class T>
using integer_lane_t = enable_if_t<has_integers<T>, lane_t<T>>;

template <class T>
T from_lane(T value, uint lane) {
  using E = element_t<T>;
  using Bits = conditional_t<sizeof(E) == 4, uint, conditional_t<sizeof(E) == 2, ushort, uchar>>;
  return each<T>([=](E x) { return as_type<E>(Bits(__iron_simd_shuffle(as_type<Bits>(x), lane))); },
                 value);
}

template <uint Width>
struct lanes {
  static uint index() { return __iron_lane_index() % Width; }
  static uint first() { return __iron_lane_index() - index(); }

  static uint ballot(bool condition) {
    return __iron_simd_ballot(condition) >> first() & ~0u >> (32 - Width);
  }

  static uint first_active() { return __builtin_ctz(ballot(true)); }

  // A lane outside the run stays invalid, instead of naming one in the next run.
  template <class T>
  static T shuffle(T value, uint lane) {
    const uint inside = first() + lane, outside = lane < 32 ? lane + 32 : lane;
    return from_lane(value, lane < Width ? inside : outside);
  }

  // Past either end, a lane keeps its own value.
  template <class T>
  static T shift(T value, int offset) {
    const uint own = index(), source = own + offset;
    return shuffle(value, source < Width ? source : own);
  }

  template <class T>
  static T rotate(T value, int offset, uint modulo = Width) {
    const uint own = index();
    return shuffle(value, (own & ~(modulo - 1)) | ((own + offset) & (modulo - 1)));
  }

  // The offset is the same in all lanes, so each knows whether its reader wraps around to it.
  template <class T>
  static T shift_and_fill(T value, T filling, int offset, uint modulo) {
    const bool wraps = (index() & (modulo - 1)) - offset >= modulo;
    const T offered = each<T>([=](auto x, auto y) { return wraps ? y : x; }, value, filling);
    return rotate(offered, offset, modulo);
  }

  template <__iron_reduction Reduction, __iron_lane_range Range, class T>
  static T reduce(T value) {
    using E = element_t<T>;
    using Wide = conditional_t<has_floats<T>, float, conditional_t<__is_signed(E), int, uint>>;
    constexpr __iron_lane_type type = __is_same(E, half) ? __iron_half
                                      : has_floats<T>    ? __iron_float
                                      : __is_signed(E)   ? __iron_int
                                                         : __iron_uint;
    const auto combine = [](Wide x) {
      return as_type<Wide>(__iron_simd_reduce(as_type<uint>(x), Reduction, type, Range, Width));
    };
    return each<T>(combine, value);
  }
};

template <class Bits, uint Width>
class vote {
 public:
  using vote_t = Bits;

  constexpr explicit vote(vote_t bits = 0) : bits_(bits & everyone) {}
  constexpr explicit operator vote_t() const { return bits_; }

  // Any other integer would otherwise need two casts.
  template <class T, enable_if_t<__is_integral(T), int> = 0>
  constexpr explicit operator T() const {
    return T(bits_);
  }

  constexpr bool all() const { return bits_ == everyone; }
  constexpr bool any() const { return bits_ != 0; }

 private:
  static constexpr vote_t everyone = ~0u >> (32 - Width);

  vote_t bits_;
};

}  // namespace __iron
