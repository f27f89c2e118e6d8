// Integer arithmetic and conversions on vectors. Each agrees with its scalar form.

// provides: wrapping_add
template <class V>
IRON_FUNCTION V wrapping_add(V a, V b) {
  return (V)(as_unsigned(a) + as_unsigned(b));
}

// provides: wrapping_sub
template <class V>
IRON_FUNCTION V wrapping_sub(V a, V b) {
  return (V)(as_unsigned(a) - as_unsigned(b));
}

// provides: wrapping_mul
template <class V>
IRON_FUNCTION V wrapping_mul(V a, V b) {
  return (V)(as_unsigned(a) * as_unsigned(b));
}

// provides: wrapping_shl
template <class V>
IRON_FUNCTION V wrapping_shl(V a, V count) {
  return (V)(as_unsigned(a) << as_unsigned(count));
}

// provides: wrapping_neg
template <class V>
IRON_FUNCTION V wrapping_neg(V a) {
  return (V)(-as_unsigned(a));
}

// provides: wrapping_abs
template <class V>
IRON_FUNCTION V wrapping_abs(V a) {
  return a < 0 ? wrapping_neg(a) : a;
}

// provides: quotient
template <class V>
IRON_FUNCTION V quotient(V a, V b) {
  using T = Element<V>;
  if constexpr (sizeof(T) == 8) {
    return by_lane<T>([](T x, T y) { return quotient(x, y); }, a, b);
  } else {
    // No CPU divides vectors of integers, but a double holds the quotient of two 32-bit ones
    // closely enough to truncate.
    const Bools negates = T(-1) < 0 ? b == T(-1) : Bools{};
    const V divisor = select((b == 0) | negates, splat(T(1)), b);
    const V plain = convert<T>(convert<double>(a) / convert<double>(divisor));
    return select(b == 0, V{}, select(negates, wrapping_neg(a), plain));
  }
}

// provides: residue
template <class V>
IRON_FUNCTION V residue(V a, V b) {
  return wrapping_sub(a, wrapping_mul(quotient(a, b), b));
}

// provides: mulhi
IRON_FUNCTION i32 mulhi(i32 a, i32 b) { return i32(i64(a) * b >> 32); }
IRON_FUNCTION u32 mulhi(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
IRON_FUNCTION i64 mulhi(i64 a, i64 b) { return i64(__int128(a) * b >> 64); }
IRON_FUNCTION u64 mulhi(u64 a, u64 b) { return u64((unsigned __int128)a * b >> 64); }

template <class V>
IRON_FUNCTION V mulhi(V a, V b) {
  using T = Element<V>;
  if constexpr (sizeof(T) == 8) {
    return by_lane<T>([](T x, T y) { return mulhi(x, y); }, a, b);
  } else if constexpr (T(-1) < 0) {
    return (V)(mulhi(as_unsigned(a), as_unsigned(b)) - as_unsigned(a >> 31 & b) -
               as_unsigned(b >> 31 & a));
  } else {
#if IRON_LANES > 4  // GCC does not see that the factors have only 32 bits.
    typedef u64 Pairs __attribute__((vector_size(sizeof(V))));
    Pairs even, odd;
    asm("vpmuludq %2, %1, %0" : "=v"(even) : "v"(a), "v"(b));
    asm("vpmuludq %2, %1, %0" : "=v"(odd) : "v"((Pairs)a >> 32), "v"((Pairs)b >> 32));
    return (V)(even >> 32 | (odd & ~u64(~0u)));
#else
    return convert<u32>(convert<u64>(a) * convert<u64>(b) >> 32);
#endif
  }
}

// provides: popcount
template <class T>
IRON_FUNCTION T popcount(T x) {
  if constexpr (sizeof(T) > 8)
    return by_lane<Element<T>>(popcount<Element<T>>, x);
  else
    return T(sizeof(T) == 8 ? __builtin_popcountll(u64(x)) : __builtin_popcount(u32(x)));
}

// provides: clz
template <class T>
IRON_FUNCTION T clz(T x) {
  if constexpr (sizeof(T) > 8)
    return by_lane<Element<T>>(clz<Element<T>>, x);
  else
    return T(x == 0           ? 8 * sizeof(T)
             : sizeof(T) == 8 ? __builtin_clzll(u64(x))
                              : __builtin_clz(u32(x)));
}

// provides: extreme
#if IRON_LANES == 16
// The instruction ignores only a quiet NaN, which adding -0 makes of any other.
template <int Selector>
IRON_FUNCTION Vector<f32> extreme(Vector<f32> a, Vector<f32> b) {
  const auto quiet = [](Vector<f32> x) {
    asm("vaddps %2, %1, %0" : "=v"(x) : "v"(x), "v"(splat(-0.0f)));
    return x;
  };
  asm("vrangeps %3, %2, %1, %0" : "=v"(a) : "0"(quiet(a)), "v"(quiet(b)), "i"(Selector));
  return a;
}
#endif

// provides: min
template <class T>
IRON_FUNCTION T min(T a, T b) {
  return a < b ? a : b;
}

// As on a GPU, a NaN loses to any number, and -0 is less than +0.
IRON_FUNCTION Vector<f32> min(Vector<f32> a, Vector<f32> b) {
#if IRON_LANES == 16
  return extreme<4>(a, b);
#else
  const Vector<f32> ordered = (Vector<f32>)((Bools)(a < b ? a : b) | (Bools)(b < a ? b : a));
  return a != a ? b : b != b ? a : ordered;
#endif
}
IRON_FUNCTION f32 min(f32 a, f32 b) { return min(splat(a), splat(b))[0]; }

// provides: max
template <class T>
IRON_FUNCTION T max(T a, T b) {
  return a > b ? a : b;
}

// As on a GPU, a NaN loses to any number, and +0 is greater than -0.
IRON_FUNCTION Vector<f32> max(Vector<f32> a, Vector<f32> b) {
#if IRON_LANES == 16
  return extreme<5>(a, b);
#else
  const Vector<f32> ordered = (Vector<f32>)((Bools)(a > b ? a : b) & (Bools)(b > a ? b : a));
  return a != a ? b : b != b ? a : ordered;
#endif
}
IRON_FUNCTION f32 max(f32 a, f32 b) { return max(splat(a), splat(b))[0]; }

// provides: f32_to_i32
IRON_FUNCTION Vector<i32> f32_to_i32(Vector<f32> x) {
  const Vector<f32> low = splat(-2147483648.0f);
  const Vector<f32> in_range = select(x<-low, x> low ? x : low, Vector<f32>{});
  return select(x >= -low, splat(i32(~0u >> 1)), convert<i32>(in_range));
}

// provides: f32_to_u32
IRON_FUNCTION Vector<u32> f32_to_u32(Vector<f32> x) {
  const Bools too_large = x >= 4294967296.0f;
  return convert<u32>(select((x > 0.0f) & ~too_large, x, Vector<f32>{})) | (Vector<u32>)too_large;
}

// provides: f32_to_i64
IRON_FUNCTION Vector<i64> f32_to_i64(Vector<f32> x) {
  return by_lane<i64>([](f32 one) { return f32_to_i64(one); }, x);
}

// provides: f32_to_u64
IRON_FUNCTION Vector<u64> f32_to_u64(Vector<f32> x) {
  return by_lane<u64>([](f32 one) { return f32_to_u64(one); }, x);
}

// provides: bf16_to_f32
IRON_FUNCTION Vector<f32> bf16_to_f32(Vector<bf16> x) {
  return (Vector<f32>)(convert<u32>(x) << 16);
}
IRON_FUNCTION f32 bf16_to_f32(bf16 x) { return bit_cast<f32>(u32(x) << 16); }

// provides: f32_to_bf16
IRON_FUNCTION Vector<bf16> f32_to_bf16(Vector<f32> x) {
#if IRON_LANES == 16 && defined(__AVX512BF16__)
  u16 subnormals;  // The instruction takes these as zero.
  asm("vfpclassps $0x20, %1, %0" : "=k"(subnormals) : "v"(x));
  if (__builtin_expect(subnormals == 0, true)) {
    Vector<bf16> narrow;
    asm("vcvtneps2bf16 %1, %0" : "=v"(narrow) : "v"(x));
    return narrow;
  }
#endif
  const Vector<u32> bits = (Vector<u32>)x;
  const Vector<u32> rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return convert<bf16>((x != x ? bits | 0x400000 : rounded) >> 16);
}
IRON_FUNCTION bf16 f32_to_bf16(f32 x) { return f32_to_bf16(splat(x))[0]; }

// provides: f16_to_f32
IRON_FUNCTION Vector<f32> f16_to_f32(Vector<f16> x) {
#if IRON_LANES > 4
  Vector<f32> wide;
  asm("vcvtph2ps %1, %0" : "=v"(wide) : "v"(x));
  return wide;
#else
  // With its bits in place, the number is only off by a power of two, subnormal or not.
  const Vector<u32> bits = convert<u32>(x);
  const Vector<u32> placed = (bits & 0x7FFF) << 13;
  const Vector<u32> finite = (Vector<u32>)((Vector<f32>)placed * 0x1p112f);
  return (Vector<f32>)(((bits & 0x7C00) == 0x7C00 ? placed | 0x7F800000 : finite) | (bits & 0x8000)
                                                                                        << 16);
#endif
}
IRON_FUNCTION f32 f16_to_f32(f16 x) { return f16_to_f32(splat(x))[0]; }

// provides: f32_to_f16
IRON_FUNCTION Vector<f16> f32_to_f16(Vector<f32> x) {
#if IRON_LANES > 4
  Vector<f16> narrow;
  asm("vcvtps2ph $0, %1, %0" : "=v"(narrow) : "v"(x));
  return narrow;
#else
  const Vector<u32> size = (Vector<u32>)x & 0x7FFFFFFF;
  const Vector<u32> normal = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
  // Floats from 0.5 up are as far apart as subnormal halves, so the addition does the rounding.
  const Vector<u32> subnormal = (Vector<u32>)((Vector<f32>)size + 0.5f) - 0x3F000000;
  const Vector<u32> finite = size < 0x38800000   ? subnormal
                             : size < 0x47800000 ? normal
                                                 : splat(0x7C00u);
  return convert<f16>((size > 0x7F800000 ? splat(0x7E00u) : finite) |
                      ((Vector<u32>)x >> 16 & 0x8000));
#endif
}
IRON_FUNCTION f16 f32_to_f16(f32 x) { return f32_to_f16(splat(x))[0]; }
