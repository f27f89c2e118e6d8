// Declares a vector's swizzles, as properties whose accessors touch only the components named.
//
// Every vector type that a kernel uses instantiates all of these, so they are kept small. A
// property takes its type from its getter, not from its declaration.
#pragma once

// Applies a macro to each component's two names. A macro cannot nest in itself, hence one a place.
// __IRON_IF_Z and __IRON_IF_W keep their argument if the vector has that component.
#define __IRON_FIRST(F) F(x, r) F(y, g) __IRON_IF_Z(F(z, b)) __IRON_IF_W(F(w, a))
#define __IRON_SECOND(F, ...) \
  F(__VA_ARGS__, x, r)        \
  F(__VA_ARGS__, y, g) __IRON_IF_Z(F(__VA_ARGS__, z, b)) __IRON_IF_W(F(__VA_ARGS__, w, a))
#define __IRON_THIRD(F, ...) \
  F(__VA_ARGS__, x, r)       \
  F(__VA_ARGS__, y, g) __IRON_IF_Z(F(__VA_ARGS__, z, b)) __IRON_IF_W(F(__VA_ARGS__, w, a))
#define __IRON_FOURTH(F, ...) \
  F(__VA_ARGS__, x, r)        \
  F(__VA_ARGS__, y, g) __IRON_IF_Z(F(__VA_ARGS__, z, b)) __IRON_IF_W(F(__VA_ARGS__, w, a))

#define __IRON_PROPERTY(name) __declspec(property(get = __get_##name, put = __set_##name)) int

#define __IRON_READ_1(A, colour)                 \
  __IRON_PROPERTY(A) colour;                     \
  constexpr T __get_##A() const { return A; }    \
  constexpr T __set_##A(T v) & { return A = v; } \
  __IRON_SECOND(__IRON_READ_2, A, colour)
#define __IRON_READ_2(A, p, B, q)                             \
  __IRON_PROPERTY(A##B) A##B, p##q;                           \
  constexpr auto __get_##A##B() const { return __two(A, B); } \
  __IRON_THIRD(__IRON_READ_3, A, B, p##q)
#define __IRON_READ_3(A, B, p, C, q)                                  \
  __IRON_PROPERTY(A##B##C) A##B##C, p##q;                             \
  constexpr auto __get_##A##B##C() const { return __three(A, B, C); } \
  __IRON_FOURTH(__IRON_READ_4, A, B, C, p##q)
#define __IRON_READ_4(A, B, C, p, D, q)         \
  __IRON_PROPERTY(A##B##C##D) A##B##C##D, p##q; \
  constexpr auto __get_##A##B##C##D() const { return __four(A, B, C, D); }

// Only a swizzle that names no component twice can be written.
#define __IRON_WRITE_2(A, B) \
  constexpr __two __set_##A##B(__two v) & { return A = v.x, B = v.y, v; }
#define __IRON_WRITE_3(A, B, C) \
  constexpr __three __set_##A##B##C(__three v) & { return A = v.x, B = v.y, C = v.z, v; }
#define __IRON_WRITE_4(A, B, C, D) \
  constexpr __four __set_##A##B##C##D(__four v) & { return A = v.x, B = v.y, C = v.z, D = v.w, v; }

// clang-format off
#define __IRON_ORDERS_OF_2(A, B) __IRON_WRITE_2(A, B) __IRON_WRITE_2(B, A)
#define __IRON_ORDERS_OF_3(A, B, C)                                       \
  __IRON_WRITE_3(A, B, C) __IRON_WRITE_3(A, C, B) __IRON_WRITE_3(B, A, C) \
  __IRON_WRITE_3(B, C, A) __IRON_WRITE_3(C, A, B) __IRON_WRITE_3(C, B, A)
#define __IRON_ORDERS_AFTER(A, B, C, D)                                            \
  __IRON_WRITE_4(A, B, C, D) __IRON_WRITE_4(A, B, D, C) __IRON_WRITE_4(A, C, B, D) \
  __IRON_WRITE_4(A, C, D, B) __IRON_WRITE_4(A, D, B, C) __IRON_WRITE_4(A, D, C, B)

#define __IRON_SWIZZLES                                                                  \
  using __two = vector<T[2]>;                                                            \
  using __three = vector<T[3]>;                                                          \
  using __four = vector<T[4]>;                                                           \
  __IRON_FIRST(__IRON_READ_1)                                                            \
  __IRON_ORDERS_OF_2(x, y)                                                               \
  __IRON_IF_Z(__IRON_ORDERS_OF_2(x, z) __IRON_ORDERS_OF_2(y, z)                          \
              __IRON_ORDERS_OF_3(x, y, z))                                               \
  __IRON_IF_W(__IRON_ORDERS_OF_2(x, w) __IRON_ORDERS_OF_2(y, w) __IRON_ORDERS_OF_2(z, w) \
              __IRON_ORDERS_OF_3(x, y, w) __IRON_ORDERS_OF_3(x, z, w)                    \
              __IRON_ORDERS_OF_3(y, z, w)                                                \
              __IRON_ORDERS_AFTER(x, y, z, w) __IRON_ORDERS_AFTER(y, x, z, w)            \
              __IRON_ORDERS_AFTER(z, x, y, w) __IRON_ORDERS_AFTER(w, x, y, z))
// clang-format on
