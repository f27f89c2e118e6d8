// The names of vectors and matrices that headers shared with C, C++ and Swift use.
#pragma once

#include <iron/matrix.h>

#define __IRON_SHARED_VECTOR(name) \
  using simd_##name = name;        \
  using vector_##name = name;      \
  using simd_packed_##name = packed_##name;
#define __IRON_SHARED_VECTORS(T) \
  __IRON_SHARED_VECTOR(T##2) __IRON_SHARED_VECTOR(T##3) __IRON_SHARED_VECTOR(T##4)

__IRON_SHARED_VECTORS(char)
__IRON_SHARED_VECTORS(uchar)
__IRON_SHARED_VECTORS(short)
__IRON_SHARED_VECTORS(ushort)
__IRON_SHARED_VECTORS(int)
__IRON_SHARED_VECTORS(uint)
__IRON_SHARED_VECTORS(long)
__IRON_SHARED_VECTORS(ulong)
__IRON_SHARED_VECTORS(half)
__IRON_SHARED_VECTORS(float)

#define __IRON_SHARED_MATRIX(name) \
  using simd_##name = metal::name; \
  using matrix_##name = metal::name;
#define __IRON_SHARED_MATRICES(columns) \
  __IRON_SHARED_MATRIX(columns##x2)     \
  __IRON_SHARED_MATRIX(columns##x3) __IRON_SHARED_MATRIX(columns##x4)

__IRON_SHARED_MATRICES(half2)
__IRON_SHARED_MATRICES(half3)
__IRON_SHARED_MATRICES(half4)
__IRON_SHARED_MATRICES(float2)
__IRON_SHARED_MATRICES(float3)
__IRON_SHARED_MATRICES(float4)

namespace simd {
using namespace metal;
}
