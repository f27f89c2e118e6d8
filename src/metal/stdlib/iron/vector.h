// Vectors and packed vectors.
#pragma once

#include "checked.h"
#include "scalars.h"
#include "shapes.h"
#include "swizzles.h"
#include "traits.h"

namespace __iron {

template <class T, int N, bool Packed>
constexpr size_t vector_alignment = Packed ? sizeof(T) : sizeof(T) * (N == 3 ? 4 : N);

#define __IRON_VECTOR_MEMBERS(N, ...)                                                       \
  vector() = default;                                                                       \
                                                                                            \
  template <class U, enable_if_t<is_number<U>, int> = 0>                                    \
  constexpr vector(U v) : vector(__IRON_LIST(v, v, v, v)) {}                                \
                                                                                            \
  template <bool P, enable_if_t<P != Packed, int> = 0>                                      \
  constexpr vector(vector<T[N], P> v) : vector(__IRON_LIST(v.x, v.y, v.z, v.w)) {}          \
                                                                                            \
  template <class U, bool P, enable_if_t<!__is_same(T, U), int> = 0>                        \
  constexpr explicit vector(vector<U[N], P> v) : vector(__IRON_LIST(v.x, v.y, v.z, v.w)) {} \
                                                                                            \
  template <class V, enable_if_t<is_volatile_of<V, vector>, int> = 0>                       \
  vector(V& v) : vector(__IRON_LIST(v.x, v.y, v.z, v.w)) {}                                 \
                                                                                            \
  template <class = void>                                                                   \
  void operator=(vector v) volatile {                                                       \
    __IRON_LIST(x = v.x, y = v.y, z = v.z, w = v.w);                                        \
  }                                                                                         \
                                                                                            \
  constexpr T& operator[](long i) & {                                                       \
    return __builtin_is_constant_evaluated() ? __VA_ARGS__ : (&x)[__IRON_INDEX(i, N)];      \
  }                                                                                         \
  constexpr const T& operator[](long i) const& {                                            \
    return __builtin_is_constant_evaluated() ? __VA_ARGS__ : (&x)[__IRON_INDEX(i, N)];      \
  }                                                                                         \
  volatile T& operator[](long i) volatile& { return (&x)[__IRON_INDEX(i, N)]; }             \
  const volatile T& operator[](long i) const volatile& { return (&x)[__IRON_INDEX(i, N)]; } \
                                                                                            \
  __IRON_SWIZZLES

#define __IRON_LIST(X, Y, Z, W) X, Y __IRON_IF_Z(, Z) __IRON_IF_W(, W)

template <class V, class Plain>
constexpr bool is_volatile_of = __is_volatile(V) && __is_same(plain_t<V>, Plain);

template <class T, class... A>
constexpr bool are_components = ((is_number<A> || __is_constructible(T, A)) && ...);

// A list in braces may stop early, and the rest is zero. One in parentheses may not.
#define __IRON_BRACES_ONLY __attribute__((annotate("iron.braces_only")))

#define __IRON_IF_Z(...)
#define __IRON_IF_W(...)

template <class T, bool Packed>
struct alignas(vector_alignment<T, 2, Packed>) vector<T[2], Packed> {
  T x, y;

  template <class A, class B, enable_if_t<are_components<T, A, B>, int> = 0>
  constexpr vector(A a, B b) : x(convert<T>(a)), y(convert<T>(b)) {}

  __IRON_VECTOR_MEMBERS(2, (i == 0 ? x : y))
};

#undef __IRON_IF_Z
#define __IRON_IF_Z(...) __VA_ARGS__

template <class T, bool Packed>
struct alignas(vector_alignment<T, 3, Packed>) vector<T[3], Packed> {
  T x, y, z;

  template <class A, class B, class C, enable_if_t<are_components<T, A, B, C>, int> = 0>
  constexpr vector(A a, B b, C c) : x(convert<T>(a)), y(convert<T>(b)), z(convert<T>(c)) {}

  template <class A, class B, enable_if_t<are_components<T, A, B>, int> = 0>
  __IRON_BRACES_ONLY constexpr vector(A a, B b) : vector(a, b, 0) {}

  template <class A, bool P, class B>
  constexpr vector(vector<A[2], P> a, B b) : vector(a.x, a.y, b) {}
  template <class A, class B, bool P>
  constexpr vector(A a, vector<B[2], P> b) : vector(a, b.x, b.y) {}

  __IRON_VECTOR_MEMBERS(3, (i == 0 ? x : i == 1 ? y : z))
};

#undef __IRON_IF_W
#define __IRON_IF_W(...) __VA_ARGS__

template <class T, bool Packed>
struct alignas(vector_alignment<T, 4, Packed>) vector<T[4], Packed> {
  T x, y, z, w;

  template <class A, class B, class C, class D, enable_if_t<are_components<T, A, B, C, D>, int> = 0>
  constexpr vector(A a, B b, C c, D d)
      : x(convert<T>(a)), y(convert<T>(b)), z(convert<T>(c)), w(convert<T>(d)) {}

  template <class A, class B, enable_if_t<are_components<T, A, B>, int> = 0>
  __IRON_BRACES_ONLY constexpr vector(A a, B b) : vector(a, b, 0, 0) {}
  template <class A, class B, class C, enable_if_t<are_components<T, A, B, C>, int> = 0>
  __IRON_BRACES_ONLY constexpr vector(A a, B b, C c) : vector(a, b, c, 0) {}

  template <class A, bool P, class B, class C>
  constexpr vector(vector<A[2], P> a, B b, C c) : vector(a.x, a.y, b, c) {}
  template <class A, class B, bool P, class C>
  constexpr vector(A a, vector<B[2], P> b, C c) : vector(a, b.x, b.y, c) {}
  template <class A, class B, class C, bool P>
  constexpr vector(A a, B b, vector<C[2], P> c) : vector(a, b, c.x, c.y) {}
  template <class A, bool P, class B, bool Q>
  constexpr vector(vector<A[2], P> a, vector<B[2], Q> b) : vector(a.x, a.y, b.x, b.y) {}
  template <class A, bool P, class B>
  constexpr vector(vector<A[3], P> a, B b) : vector(a.x, a.y, a.z, b) {}
  template <class A, class B, bool P>
  constexpr vector(A a, vector<B[3], P> b) : vector(a, b.x, b.y, b.z) {}

  __IRON_VECTOR_MEMBERS(4, (i == 0 ? x : i == 1 ? y : i == 2 ? z : w))
};

// The other lengths that `vec` takes have subscripts but no named components.
template <class T, size_t N, bool Packed>
struct alignas(vector_alignment<T, N, Packed>) vector<T[N], Packed> {
  static_assert(N == 1 || N == 8 || N == 16, "a vector has 1, 2, 3, 4, 8 or 16 components");

  T __components[N];

  vector() = default;

  template <class U, enable_if_t<is_number<U>, int> = 0>
  constexpr vector(U v) : __components{} {
    for (T& component : __components) component = convert<T>(v);
  }

  template <class A, class... B, enable_if_t<N != 1 && 1 + sizeof...(B) == N, int> = 0>
  constexpr vector(A first, B... rest) : __components{convert<T>(first), convert<T>(rest)...} {}

  template <class U, bool P>
  constexpr explicit vector(vector<U[N], P> v) : __components{} {
    for (size_t i = 0; i < N; ++i) __components[i] = convert<T>(v[i]);
  }

  constexpr T& operator[](long i) & { return __components[i]; }
  constexpr const T& operator[](long i) const& { return __components[i]; }
};

}  // namespace __iron

namespace metal {

template <class T, int N>
using vec = __iron::vector<T[N]>;

template <class T, int N>
using packed_vec = __iron::vector<T[N], true>;

}  // namespace metal

#define __IRON_VECTOR_NAME(T, N)                    \
  using T##N = __iron::vector<T[N]>;                \
  using packed_##T##N = __iron::vector<T[N], true>; \
  namespace metal {                                 \
  using ::T##N, ::packed_##T##N;                    \
  }
#define __IRON_VECTOR_NAMES(T) \
  __IRON_VECTOR_NAME(T, 2) __IRON_VECTOR_NAME(T, 3) __IRON_VECTOR_NAME(T, 4)

__IRON_VECTOR_NAMES(bool)
__IRON_VECTOR_NAMES(char)
__IRON_VECTOR_NAMES(uchar)
__IRON_VECTOR_NAMES(short)
__IRON_VECTOR_NAMES(ushort)
__IRON_VECTOR_NAMES(int)
__IRON_VECTOR_NAMES(uint)
__IRON_VECTOR_NAMES(long)
__IRON_VECTOR_NAMES(ulong)
__IRON_VECTOR_NAMES(half)
__IRON_VECTOR_NAMES(bfloat)
__IRON_VECTOR_NAMES(float)
