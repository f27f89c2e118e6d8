// The f64 forms of the functions on vectors. Maths is libm's, lane by lane.

// provides: f64 f32_to_f64 f64_to_f32 f64_to_i32 f64_to_u32 f64_to_i64 f64_to_u64
IRON_FUNCTION Vector<f64> f32_to_f64(Vector<f32> x) { return convert<f64>(x); }
IRON_FUNCTION Vector<f32> f64_to_f32(Vector<f64> x) { return convert<f32>(x); }

#define BY_LANE(name, To)                                     \
  IRON_FUNCTION Vector<To> name(Vector<f64> x) {              \
    return by_lane<To>([](f64 one) { return name(one); }, x); \
  }
#define OF_ONE(name, builtin)                                      \
  IRON_FUNCTION f64 name(f64 x) { return __builtin_##builtin(x); } \
  BY_LANE(name, f64)
#define OF_TWO(name, value)                                             \
  IRON_FUNCTION f64 name(f64 a, f64 b) { return value; }                \
  IRON_FUNCTION Vector<f64> name(Vector<f64> a, Vector<f64> b) {        \
    return by_lane<f64>([](f64 x, f64 y) { return name(x, y); }, a, b); \
  }

BY_LANE(f64_to_i32, i32)
BY_LANE(f64_to_u32, u32)
BY_LANE(f64_to_i64, i64)
BY_LANE(f64_to_u64, u64)
OF_ONE(abs, fabs)
OF_ONE(sqrt, sqrt)
OF_ONE(floor, floor)
OF_ONE(ceil, ceil)
OF_ONE(trunc, trunc)
OF_ONE(rint, rint)
OF_ONE(round, round)
OF_ONE(exp, exp)
OF_ONE(exp2, exp2)
OF_ONE(expm1, expm1)
OF_ONE(log, log)
OF_ONE(log2, log2)
OF_ONE(log10, log10)
OF_ONE(log1p, log1p)
OF_ONE(sin, sin)
OF_ONE(cos, cos)
OF_ONE(tan, tan)
OF_ONE(asin, asin)
OF_ONE(acos, acos)
OF_ONE(atan, atan)
OF_ONE(sinh, sinh)
OF_ONE(cosh, cosh)
OF_ONE(tanh, tanh)
OF_ONE(erf, erf)
OF_TWO(copysign, __builtin_copysign(a, b))
OF_TWO(fmod, __builtin_fmod(a, b))
OF_TWO(pow, __builtin_pow(a, b))
OF_TWO(atan2, __builtin_atan2(a, b))
OF_TWO(min, b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b)
OF_TWO(max, b != b || a > b || (a == b && !__builtin_signbit(a)) ? a : b)
#undef OF_TWO
#undef OF_ONE

IRON_FUNCTION f64 rsqrt(f64 x) { return 1 / sqrt(x); }
BY_LANE(rsqrt, f64)
#undef BY_LANE

IRON_FUNCTION f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
IRON_FUNCTION Vector<f64> fma(Vector<f64> a, Vector<f64> b, Vector<f64> c) {
  return by_lane<f64>([](f64 x, f64 y, f64 z) { return fma(x, y, z); }, a, b, c);
}
