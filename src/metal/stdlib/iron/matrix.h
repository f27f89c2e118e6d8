// Column-major matrices, and their functions.
#pragma once

#include "geometric.h"

namespace metal {

template <class T, int Columns, int Rows = Columns>
struct matrix {
  static_assert(__is_floating_point(T), "a matrix holds floating-point numbers");
  static_assert(Columns >= 2 && Columns <= 4 && Rows >= 2 && Rows <= 4,
                "a matrix has 2, 3 or 4 columns and rows");

  using __column = vec<T, Rows>;

  __column columns[Columns];

  matrix() = default;

  template <class U, enable_if_t<__iron::is_number<U>, int> = 0>
  constexpr explicit matrix(U diagonal)
      : matrix(__iron::indices_below<Columns * Rows>(), diagonal) {}

  template <int N = Columns, enable_if_t<N == 2, int> = 0>
  constexpr matrix(__column a, __column b) : columns{a, b} {}
  template <int N = Columns, enable_if_t<N == 3, int> = 0>
  constexpr matrix(__column a, __column b, __column c) : columns{a, b, c} {}
  template <int N = Columns, enable_if_t<N == 4, int> = 0>
  constexpr matrix(__column a, __column b, __column c, __column d) : columns{a, b, c, d} {}

  template <class A, class... B,
            enable_if_t<1 + sizeof...(B) == Columns * Rows && __iron::are_components<T, A, B...>,
                        int> = 0>
  constexpr matrix(A first, B... rest)
      : matrix(__iron::indices_below<Columns * Rows>(), first, rest...) {}

  template <class U, enable_if_t<!__is_same(T, U), int> = 0>
  constexpr explicit matrix(matrix<U, Columns, Rows> m)
      : matrix(__from_columns([&](int c) { return __column(m[c]); })) {}

  constexpr __column& operator[](long c) & { return columns[c]; }
  constexpr const __column& operator[](long c) const& { return columns[c]; }

  template <class F>
  static constexpr matrix __from_columns(F column) {
    if constexpr (Columns == 2) return {column(0), column(1)};
    if constexpr (Columns == 3) return {column(0), column(1), column(2)};
    if constexpr (Columns == 4) return {column(0), column(1), column(2), column(3)};
  }

 private:
  template <int... I, class... A>
  constexpr matrix(__iron::indices<I...>, A... a) : columns{} {
    if constexpr (sizeof...(A) == 1) {
      const T diagonal = __iron::convert<T>(a...);
      ((columns[I / Rows][I % Rows] = I / Rows == I % Rows ? diagonal : T(0)), ...);
    } else {
      ((columns[I / Rows][I % Rows] = __iron::convert<T>(a)), ...);
    }
  }
};

template <class T, int C, int R>
constexpr matrix<T, C, R> operator+(matrix<T, C, R> a, matrix<T, C, R> b) {
  return a.__from_columns([&](int c) { return a[c] + b[c]; });
}

template <class T, int C, int R>
constexpr matrix<T, C, R> operator-(matrix<T, C, R> a, matrix<T, C, R> b) {
  return a.__from_columns([&](int c) { return a[c] - b[c]; });
}

template <class T, int C, int R>
constexpr matrix<T, C, R> operator-(matrix<T, C, R> m) {
  return m.__from_columns([&](int c) { return -m[c]; });
}

template <class T, int C, int R, class U, enable_if_t<__iron::is_number<U>, int> = 0>
constexpr matrix<T, C, R> operator*(matrix<T, C, R> m, U scale) {
  return m.__from_columns([&](int c) { return m[c] * scale; });
}

template <class T, int C, int R, class U, enable_if_t<__iron::is_number<U>, int> = 0>
constexpr matrix<T, C, R> operator*(U scale, matrix<T, C, R> m) {
  return m * scale;
}

template <class T, int C, int R, class U, enable_if_t<__iron::is_number<U>, int> = 0>
constexpr matrix<T, C, R> operator/(matrix<T, C, R> m, U divisor) {
  return m.__from_columns([&](int c) { return m[c] / divisor; });
}

template <class T, int C, int R, bool Packed>
constexpr vec<T, R> operator*(matrix<T, C, R> m, __iron::vector<T[C], Packed> v) {
  vec<T, R> sum = m[0] * v.x + m[1] * v.y;
  if constexpr (C > 2) sum += m[2] * v.z;
  if constexpr (C > 3) sum += m[3] * v.w;
  return sum;
}

template <class T, int C, int R, bool Packed>
constexpr vec<T, C> operator*(__iron::vector<T[R], Packed> v, matrix<T, C, R> m) {
  return transpose(m) * v;
}

template <class T, int C, int K, int R>
constexpr matrix<T, C, R> operator*(matrix<T, K, R> a, matrix<T, C, K> b) {
  return matrix<T, C, R>::__from_columns([&](int c) { return a * b[c]; });
}

template <class T>
constexpr bool __is_matrix = false;
template <class T, int C, int R>
constexpr bool __is_matrix<matrix<T, C, R>> = true;

// The left side may be in any address space. It is a vector in `v *= m`.
#define __IRON_MATRIX_ASSIGNMENT(op)                                                 \
  template <class A, class B,                                                        \
            enable_if_t<__is_matrix<__iron::plain_t<A>> || __is_matrix<B>, int> = 0> \
  constexpr auto operator op## = (A & a, B b)->decltype(void(a = a op b), a) {       \
    a = a op b;                                                                      \
    return a;                                                                        \
  }

__IRON_MATRIX_ASSIGNMENT(+)
__IRON_MATRIX_ASSIGNMENT(-)
__IRON_MATRIX_ASSIGNMENT(*)
__IRON_MATRIX_ASSIGNMENT(/)

template <class T, int C, int R>
constexpr matrix<T, R, C> transpose(matrix<T, C, R> m) {
  return matrix<T, R, C>::__from_columns([&](int r) {
    if constexpr (C == 2) return vec<T, 2>(m[0][r], m[1][r]);
    if constexpr (C == 3) return vec<T, 3>(m[0][r], m[1][r], m[2][r]);
    if constexpr (C == 4) return vec<T, 4>(m[0][r], m[1][r], m[2][r], m[3][r]);
  });
}

template <class T, int N>
constexpr T determinant(matrix<T, N, N> m) {
  const auto left = [&](int i, int j) { return m[0][i] * m[1][j] - m[0][j] * m[1][i]; };
  if constexpr (N == 2) {
    return left(0, 1);
  } else if constexpr (N == 3) {
    return dot(cross(m[0], m[1]), m[2]);
  } else {
    // Laplace's expansion along the first two columns.
    const auto right = [&](int i, int j) { return m[2][i] * m[3][j] - m[2][j] * m[3][i]; };
    return left(0, 1) * right(2, 3) - left(0, 2) * right(1, 3) + left(0, 3) * right(1, 2) +
           left(1, 2) * right(0, 3) - left(1, 3) * right(0, 2) + left(2, 3) * right(0, 1);
  }
}

#define __IRON_MATRIX_NAMES(T, C)   \
  using T##C##x2 = matrix<T, C, 2>; \
  using T##C##x3 = matrix<T, C, 3>; \
  using T##C##x4 = matrix<T, C, 4>;

__IRON_MATRIX_NAMES(half, 2)
__IRON_MATRIX_NAMES(half, 3)
__IRON_MATRIX_NAMES(half, 4)
__IRON_MATRIX_NAMES(float, 2)
__IRON_MATRIX_NAMES(float, 3)
__IRON_MATRIX_NAMES(float, 4)

}  // namespace metal
