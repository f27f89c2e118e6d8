// Float functions on vectors. A scalar goes through the same code, so that a result does not depend
// on whether its operands were found to be uniform.

// provides: abs
IRON_FUNCTION Vector<f32> abs(Vector<f32> x) { return (Vector<f32>)((Vector<u32>)x & 0x7FFFFFFF); }
IRON_FUNCTION f32 abs(f32 x) { return __builtin_fabsf(x); }

// provides: copysign
IRON_FUNCTION Vector<f32> copysign(Vector<f32> size, Vector<f32> sign) {
  return (Vector<f32>)((Vector<u32>)abs(size) | ((Vector<u32>)sign & 0x80000000));
}
IRON_FUNCTION f32 copysign(f32 size, f32 sign) { return __builtin_copysignf(size, sign); }

// provides: fma
IRON_FUNCTION f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
IRON_FUNCTION Vector<f32> fma(Vector<f32> a, Vector<f32> b, Vector<f32> c) {
#if IRON_LANES == 16 && !defined(__clang__)  // GCC copies and spills registers round the asm.
  return __builtin_ia32_vfmaddps512_mask(a, b, c, 0xFFFF, 4);
#elif IRON_LANES > 4
  asm("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
  return c;
#else
#define LANE(k) fma(a[k], b[k], c[k])
  return Vector<f32>{EACH_LANE(LANE)};
#undef LANE
#endif
}

// provides: EXACT_FUNCTION
// One instruction on x86. Elsewhere the compiler joins the four lanes into one.
#if IRON_LANES > 4
#define EXACT_FUNCTION(name, instruction)                          \
  IRON_FUNCTION f32 name(f32 x) { return __builtin_##name##f(x); } \
  IRON_FUNCTION Vector<f32> name(Vector<f32> x) {                  \
    Vector<f32> result;                                            \
    asm(instruction " %1, %0" : "=v"(result) : "v"(x));            \
    return result;                                                 \
  }
#else
#define EXACT_FUNCTION(name, instruction)                               \
  IRON_FUNCTION f32 name(f32 x) { return __builtin_##name##f(x); }      \
  IRON_FUNCTION Vector<f32> name(Vector<f32> x) {                       \
    return Vector<f32>{name(x[0]), name(x[1]), name(x[2]), name(x[3])}; \
  }
#endif

// provides: ROUND
#ifdef __AVX512VL__
#define ROUND(mode) "vrndscaleps $" #mode ","
#else
#define ROUND(mode) "vroundps $" #mode ","
#endif

// provides: sqrt
EXACT_FUNCTION(sqrt, "vsqrtps")

// provides: rint
EXACT_FUNCTION(rint, ROUND(8))

// provides: floor
EXACT_FUNCTION(floor, ROUND(9))

// provides: ceil
EXACT_FUNCTION(ceil, ROUND(10))

// provides: trunc
EXACT_FUNCTION(trunc, ROUND(11))

// provides: rsqrt
template <class T>
IRON_FUNCTION T rsqrt(T x) {
  return 1.0f / sqrt(x);
}

// provides: round
// Adding the float just below a half cannot carry a smaller fraction over.
IRON_FUNCTION Vector<f32> round(Vector<f32> x) {
  return trunc(x + copysign(splat(0x1.fffffep-2f), x));
}
IRON_FUNCTION f32 round(f32 x) { return round(splat(x))[0]; }

// provides: fmod
IRON_FUNCTION f32 fmod(f32 a, f32 b) { return __builtin_fmodf(a, b); }
IRON_FUNCTION Vector<f32> fmod(Vector<f32> a, Vector<f32> b) {
  return by_lane<f32>([](f32 x, f32 y) { return fmod(x, y); }, a, b);
}

// provides: VECTOR_SYMBOL
// The names that the vector function ABI gives to libmvec's functions.
#if IRON_LANES == 16
#define VECTOR_SYMBOL(signature) _ZGVeN16##signature
#elif IRON_LANES == 8
#define VECTOR_SYMBOL(signature) _ZGVdN8##signature
#elif defined(__aarch64__)
#define VECTOR_SYMBOL(signature) _ZGVnN4##signature
#else
#define VECTOR_SYMBOL(signature) _ZGVbN4##signature
#endif

// provides: LIBRARY_FUNCTION
#ifdef IRON_LIBMVEC
#define LIBRARY_FUNCTION(name)                                                                    \
  extern "C" __attribute__((const)) Vector<f32> VECTOR_SYMBOL(v_##name##f)(Vector<f32>) noexcept; \
  IRON_FUNCTION Vector<f32> name(Vector<f32> x) { return VECTOR_SYMBOL(v_##name##f)(x); }         \
  IRON_FUNCTION f32 name(f32 x) { return name(splat(x))[0]; }
#else
#define LIBRARY_FUNCTION(name)                                     \
  IRON_FUNCTION f32 name(f32 x) { return __builtin_##name##f(x); } \
  IRON_FUNCTION Vector<f32> name(Vector<f32> x) {                  \
    return by_lane<f32>([](f32 one) { return name(one); }, x);     \
  }
#endif

// provides: LIBRARY_FUNCTION_OF_TWO
#ifdef IRON_LIBMVEC
#define LIBRARY_FUNCTION_OF_TWO(name)                                                              \
  extern "C" __attribute__((const)) Vector<f32> VECTOR_SYMBOL(vv_##name##f)(Vector<f32>,           \
                                                                            Vector<f32>) noexcept; \
  IRON_FUNCTION Vector<f32> name(Vector<f32> a, Vector<f32> b) {                                   \
    return VECTOR_SYMBOL(vv_##name##f)(a, b);                                                      \
  }                                                                                                \
  IRON_FUNCTION f32 name(f32 a, f32 b) { return name(splat(a), splat(b))[0]; }
#else
#define LIBRARY_FUNCTION_OF_TWO(name)                                        \
  IRON_FUNCTION f32 name(f32 a, f32 b) { return __builtin_##name##f(a, b); } \
  IRON_FUNCTION Vector<f32> name(Vector<f32> a, Vector<f32> b) {             \
    return by_lane<f32>([](f32 x, f32 y) { return name(x, y); }, a, b);      \
  }
#endif

// provides: multiply_add
IRON_FUNCTION Vector<f32> multiply_add(Vector<f32> a, Vector<f32> b, Vector<f32> c) {
#if IRON_LANES > 4 || defined(__aarch64__)
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

// provides: scaled_exp
// e^r 2^n, where `shifted` is n + 0x1.8p23 and so has n in its low bits. A minimax polynomial gives
// e^r to 3e-9 for r within ln 2 / 2.
IRON_FUNCTION Vector<f32> scaled_exp(Vector<f32> r, Vector<f32> shifted) {
  Vector<f32> p = multiply_add(splat(0x1.6a23eep-10f), r, splat(0x1.123a0cp-7f));
  p = multiply_add(p, r, splat(0x1.5558f2p-5f));
  p = multiply_add(p, r, splat(0x1.555492p-3f));
  p = multiply_add(p, r, splat(0x1.fffffcp-2f));
  p = multiply_add(multiply_add(p, r, splat(1.0f)), r, splat(1.0f));
#if IRON_LANES == 16
  asm("vscalefps %1, %0, %0" : "+v"(p) : "v"(shifted - 0x1.8p23f));
  return p;
#else
  // 2^n as two factors, since it may be past either end of the normal floats.
  const Vector<u32> biased = (Vector<u32>)shifted - (0x4B400000 - 2 * 127);
  return p * (Vector<f32>)(biased >> 1 << 23) * (Vector<f32>)((biased + 1) >> 1 << 23);
#endif
}

// provides: exp
// Written out because it is the hot function of softmax, whose masked inputs send libmvec down a
// scalar path. x = n ln 2 + r.
IRON_FUNCTION Vector<f32> exp(Vector<f32> x) {
  const Bools vanishes = x < -104.0f;  // Computing an underflow is slow, so it is not computed.
  x = vanishes ? Vector<f32>{} : x > 89.0f ? splat(89.0f) : x;
  const Vector<f32> shifted = multiply_add(x, splat(0x1.715476p0f), splat(0x1.8p23f));
  const Vector<f32> n = shifted - 0x1.8p23f;
  const Vector<f32> r =
      multiply_add(n, splat(-1.4286068e-6f), multiply_add(n, splat(-0x1.62e4p-1f), x));
  return vanishes ? Vector<f32>{} : scaled_exp(r, shifted);
}
IRON_FUNCTION f32 exp(f32 x) { return exp(splat(x))[0]; }

// provides: exp2
// As `exp`, with x = n + r.
IRON_FUNCTION Vector<f32> exp2(Vector<f32> x) {
  const Bools vanishes = x < -150.0f;
  x = vanishes ? Vector<f32>{} : x > 129.0f ? splat(129.0f) : x;
  const Vector<f32> shifted = x + 0x1.8p23f;
  const Vector<f32> r = (x - (shifted - 0x1.8p23f)) * 0x1.62e43p-1f;
  return vanishes ? Vector<f32>{} : scaled_exp(r, shifted);
}
IRON_FUNCTION f32 exp2(f32 x) { return exp2(splat(x))[0]; }

// provides: expm1
LIBRARY_FUNCTION(expm1)

// provides: log
LIBRARY_FUNCTION(log)

// provides: log2
LIBRARY_FUNCTION(log2)

// provides: log10
LIBRARY_FUNCTION(log10)

// provides: log1p
LIBRARY_FUNCTION(log1p)

// provides: sin
LIBRARY_FUNCTION(sin)

// provides: cos
LIBRARY_FUNCTION(cos)

// provides: tan
LIBRARY_FUNCTION(tan)

// provides: asin
LIBRARY_FUNCTION(asin)

// provides: acos
LIBRARY_FUNCTION(acos)

// provides: atan
LIBRARY_FUNCTION(atan)

// provides: sinh
LIBRARY_FUNCTION(sinh)

// provides: cosh
LIBRARY_FUNCTION(cosh)

// provides: tanh
LIBRARY_FUNCTION(tanh)

// provides: erf
LIBRARY_FUNCTION(erf)

// provides: pow
LIBRARY_FUNCTION_OF_TWO(pow)

// provides: atan2
LIBRARY_FUNCTION_OF_TWO(atan2)
