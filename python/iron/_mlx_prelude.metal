// The names that MLX gives a custom kernel without an #include.
#include <metal_stdlib>

using namespace metal;

typedef half float16_t;
typedef bfloat bfloat16_t;

// Metal has no maths for bfloat, so these go through float.
namespace metal {
#define IRON_UNARY(name) inline bfloat name(bfloat x) { return bfloat(name(float(x))); }
#define IRON_BINARY(name) inline bfloat name(bfloat x, bfloat y) { return bfloat(name(float(x), float(y))); }
#define IRON_EACH(m, a, b, c, d) m(a) m(b) m(c) m(d)
#define IRON_MATHS                                  \
  IRON_EACH(IRON_UNARY, exp, exp2, log, log2)       \
  IRON_EACH(IRON_UNARY, sqrt, rsqrt, sin, cos)      \
  IRON_EACH(IRON_UNARY, tan, tanh, sinh, cosh)      \
  IRON_EACH(IRON_UNARY, floor, ceil, round, abs)    \
  IRON_EACH(IRON_BINARY, max, min, pow, fmod)
IRON_MATHS
namespace fast {
IRON_EACH(IRON_UNARY, exp, log, sqrt, rsqrt)
}
namespace precise {
IRON_EACH(IRON_UNARY, exp, log, sqrt, rsqrt)
IRON_UNARY(tanh)
}
IRON_EACH(IRON_UNARY, simd_sum, simd_max, simd_min, simd_prefix_inclusive_sum)
#undef IRON_MATHS
#undef IRON_EACH
#undef IRON_BINARY
#undef IRON_UNARY
}  // namespace metal

template <typename T, typename U>
inline T ceildiv(T count, U size) {
  return (count + size - 1) / size;
}

// Returns where an array keeps the element that would be at `index` if its rows were packed.
template <typename Index = int64_t>
inline Index elem_to_loc(Index index, constant int* shape, constant int64_t* strides, int ndim) {
  Index place = 0;
  for (int axis = ndim; axis-- > 0; index /= shape[axis]) place += index % shape[axis] * Index(strides[axis]);
  return place;
}

template <typename T>
struct Limits {
  static constant constexpr T finite_max = numeric_limits<T>::max();
  static constant constexpr T finite_min = numeric_limits<T>::lowest();
  static constant constexpr T max = numeric_limits<T>::has_infinity ? numeric_limits<T>::infinity() : finite_max;
  static constant constexpr T min = numeric_limits<T>::has_infinity ? T(-max) : finite_min;
};
