// The vectors and matrices that a host shares with its shaders, laid out as Metal's are.
#pragma once

#ifdef __cplusplus
#define IRON_SIMD_CPP_NAME(name) \
  namespace simd {               \
  typedef ::simd_##name name;    \
  }
#else
#define IRON_SIMD_CPP_NAME(name)
#endif

#define IRON_SIMD_VECTOR(name, scalar, length)                         \
  typedef scalar simd_##name __attribute__((ext_vector_type(length))); \
  typedef simd_##name vector_##name;                                   \
  IRON_SIMD_CPP_NAME(name)

#define IRON_SIMD_VECTORS(name, scalar)                                                      \
  IRON_SIMD_VECTOR(name##2, scalar, 2)                                                       \
  IRON_SIMD_VECTOR(name##3, scalar, 3)                                                       \
  IRON_SIMD_VECTOR(name##4, scalar, 4)                                                       \
  static inline simd_##name##2 simd_make_##name##2(scalar x, scalar y) {                     \
    return (simd_##name##2){x, y};                                                           \
  }                                                                                          \
  static inline simd_##name##3 simd_make_##name##3(scalar x, scalar y, scalar z) {           \
    return (simd_##name##3){x, y, z};                                                        \
  }                                                                                          \
  static inline simd_##name##4 simd_make_##name##4(scalar x, scalar y, scalar z, scalar w) { \
    return (simd_##name##4){x, y, z, w};                                                     \
  }

#define IRON_SIMD_MATRIX(width, height)                           \
  typedef struct {                                                \
    simd_float##height columns[width];                            \
  } simd_float##width##x##height, matrix_float##width##x##height; \
  IRON_SIMD_CPP_NAME(float##width##x##height)

// clang-format off
IRON_SIMD_VECTORS(char, signed char)  IRON_SIMD_VECTORS(uchar, unsigned char)
IRON_SIMD_VECTORS(short, short)       IRON_SIMD_VECTORS(ushort, unsigned short)
IRON_SIMD_VECTORS(int, int)           IRON_SIMD_VECTORS(uint, unsigned)
IRON_SIMD_VECTORS(float, float)

IRON_SIMD_MATRIX(2, 2) IRON_SIMD_MATRIX(2, 3) IRON_SIMD_MATRIX(2, 4)
IRON_SIMD_MATRIX(3, 2) IRON_SIMD_MATRIX(3, 3) IRON_SIMD_MATRIX(3, 4)
IRON_SIMD_MATRIX(4, 2) IRON_SIMD_MATRIX(4, 3) IRON_SIMD_MATRIX(4, 4)
    // clang-format on
