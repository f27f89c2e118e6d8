// Vectors with a lane for each thread, and masks of the lanes that are active.

#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__AVX512VL__)
#define IRON_LANES 16
#define EACH_LANE(f)                                                                             \
  f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), \
      f(15)
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define IRON_LANES 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define IRON_LANES 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#endif

constexpr u32 lanes = IRON_LANES;

template <class T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * lanes)));
};
template <class T>
using Vector = typename VectorOf<T>::Type;
using Bools = Vector<i32>;  // A lane is 0 or -1.

template <class T>
T copy_of(T);
template <class V>
using Element = decltype(copy_of(V{}[0]));

using Mask = u32;  // A bit for each lane.
constexpr Mask all_lanes = (1u << lanes) - 1;

// provides: vectors_for
constexpr u32 vectors_for(u32 threads) { return (threads + lanes - 1) / lanes; }

// provides: lanes_below
constexpr Mask lanes_below(u32 count) { return count >= lanes ? all_lanes : (1u << count) - 1; }

// provides: Lanes
// The lanes of a mask, for a range-based for loop.
struct Lanes {
  Mask rest;

  Lanes begin() const { return *this; }
  Mask end() const { return 0; }
  bool operator!=(Mask) const { return rest != 0; }
  int operator*() const { return __builtin_ctz(rest); }
  void operator++() { rest &= rest - 1; }
};

// provides: splat
template <class T>
IRON_FUNCTION auto splat(T x) {
#define LANE(k) x
  return Vector<T>{EACH_LANE(LANE)};
#undef LANE
}
IRON_FUNCTION Bools splat(bool x) { return splat(-i32(x)); }

// provides: as_unsigned
// Arithmetic on these wraps.
IRON_FUNCTION Vector<u32> as_unsigned(Vector<i32> x) { return (Vector<u32>)x; }
IRON_FUNCTION Vector<u32> as_unsigned(Vector<u32> x) { return x; }
IRON_FUNCTION Vector<u64> as_unsigned(Vector<i64> x) { return (Vector<u64>)x; }
IRON_FUNCTION Vector<u64> as_unsigned(Vector<u64> x) { return x; }

// provides: ramp
template <class T>
IRON_FUNCTION Vector<T> ramp(T first, i32 stride) {
#define LANE(k) T(k* stride)
  return (Vector<T>)(as_unsigned(splat(first)) + as_unsigned(Vector<T>{EACH_LANE(LANE)}));
#undef LANE
}

// provides: convert
// GCC makes scalar code of an integer conversion that more than halves or doubles the width.
template <class To, class V>
IRON_FUNCTION Vector<To> convert(V x) {
  constexpr u32 from = sizeof(V) / lanes;
#if IRON_LANES > 4
  if constexpr (__is_same(V, Vector<u8>) && __is_same(To, u32)) {
    typedef u64 Bytes __attribute__((vector_size(16)));
    Bytes bytes{};
    __builtin_memcpy(&bytes, &x, sizeof x);
    Vector<To> wide;
    asm("vpmovzxbd %1, %0" : "=v"(wide) : "v"(bytes));
    return wide;
  }
#endif
  if constexpr (from == 1 && sizeof(To) > 2) {
    return convert<To>(convert<i16>(x));
  } else if constexpr (from == 2 && sizeof(To) > 4) {
    return convert<To>(convert<i32>(x));
  } else if constexpr (from == 8 && sizeof(To) < 4) {
    return convert<To>(convert<u32>(x));
  } else if constexpr (from == 4 && sizeof(To) < 2) {
    return convert<To>(convert<u16>(x));
#if IRON_LANES > 4  // It also splits these in two, where one instruction does.
  } else if constexpr (__is_same(V, Vector<u16>) && __is_same(To, u32)) {
    Vector<To> wide;
    asm("vpmovzxwd %1, %0" : "=v"(wide) : "v"(x));
    return wide;
#endif
#if IRON_LANES == 16
  } else if constexpr (from == 4 && sizeof(To) == 2) {
    Vector<To> narrow;
    asm("vpmovdw %1, %0" : "=v"(narrow) : "v"(x));
    return narrow;
#endif
  } else {
    return __builtin_convertvector(x, Vector<To>);
  }
}

// provides: select
template <class V>
IRON_FUNCTION V select(Bools condition, V a, V b) {
  if constexpr (sizeof(V) == sizeof(Bools)) {
    return condition < 0 ? a : b;
  } else if constexpr (sizeof(V) > sizeof(Bools)) {
    const Vector<i64> chosen = convert<i64>(condition);
    return (V)(((Vector<i64>)a & chosen) | ((Vector<i64>)b & ~chosen));
  } else {
    const V chosen = convert<Element<V>>(condition);
    return (a & chosen) | (b & ~chosen);
  }
}

// provides: lane_bits
#define LANE(k) 1 << k
constexpr Bools lane_bits{EACH_LANE(LANE)};
#undef LANE

// provides: mask_of
IRON_FUNCTION Mask mask_of(Bools condition) {
#if IRON_LANES == 16
  return __builtin_ia32_cvtd2mask512(condition);
#elif IRON_LANES == 8
  return __builtin_ia32_movmskps256((Vector<f32>)condition);
#else
  const Bools bits = condition & lane_bits;
  return Mask(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

// provides: blend
template <class V>
IRON_FUNCTION V blend(Mask mask, V active, V inactive) {
  if (__builtin_expect(mask == all_lanes, true)) return active;
  return select((splat(i32(mask)) & lane_bits) != 0, active, inactive);
}

// provides: by_lane
// Applies a scalar function to each lane.
template <class To, class Function, class... Vectors>
IRON_FUNCTION Vector<To> by_lane(Function function, Vectors... vectors) {
  Vector<To> result{};
  for (u32 lane = 0; lane < lanes; ++lane) result[lane] = function(vectors[lane]...);
  return result;
}

// provides: permute
template <class V>
IRON_FUNCTION V permute(V x, Vector<u32> from) {
#ifndef __clang__  // Which finds the instruction for itself.
  if constexpr (sizeof x == sizeof from) return __builtin_shuffle(x, from);
#endif
#define LANE(k) x[from[k]]
  return V{EACH_LANE(LANE)};
#undef LANE
}

// provides: evens odds
// The even or the odd lanes of two vectors laid end to end.
#define EVEN(k) 2 * k
#define ODD(k) 2 * k + 1
template <class V>
IRON_FUNCTION V evens(V a, V b) {
  return __builtin_shufflevector(a, b, EACH_LANE(EVEN));
}
template <class V>
IRON_FUNCTION V odds(V a, V b) {
  return __builtin_shufflevector(a, b, EACH_LANE(ODD));
}
#undef EVEN
#undef ODD

// provides: zip_low zip_high
// The lanes of two vectors in turn, from their low or their high halves.
#define LOW(k) k / 2 + k % 2 * IRON_LANES
#define HIGH(k) LOW(k) + IRON_LANES / 2
template <class V>
IRON_FUNCTION V zip_low(V a, V b) {
  return __builtin_shufflevector(a, b, EACH_LANE(LOW));
}
template <class V>
IRON_FUNCTION V zip_high(V a, V b) {
  return __builtin_shufflevector(a, b, EACH_LANE(HIGH));
}
#undef LOW
#undef HIGH
