// What the library asks of a type that is a scalar or a vector.
#pragma once

#include "scalars.h"
#include "sequences.h"

// Vectors are not in `metal`: Metal's are built in, and bring no namespace into a call's lookup.
namespace __iron {

// The shape is an array type, so that `vec<T, N>` deduces an N of any integer type.
template <class Shape, bool Packed = false>
struct vector;

// Without `const`, `volatile` or an address space.
template <class T>
using plain_t = __typeof_unqual__(T);

template <class T>
struct shape {
  static constexpr int length = 0;
  using element = T;
  template <class U>
  using with = U;
};

template <class T, size_t N, bool Packed>
struct shape<vector<T[N], Packed>> {
  static constexpr int length = N;
  using element = T;
  template <class U>
  using with = vector<U[N]>;
};

// Zero for a scalar.
template <class T>
constexpr int length_of = shape<T>::length;

template <class T>
using element_t = typename shape<T>::element;

// As many elements as T has, of type U.
template <class T, class U>
using with_element_t = typename shape<T>::template with<U>;

template <class T>
using unpacked_t = with_element_t<T, element_t<T>>;

template <class T>
constexpr bool has_floats = __is_floating_point(element_t<T>);

template <class T>
constexpr bool has_integers = __is_integral(element_t<T>);

// Keeps an argument out of deduction.
template <class T>
struct same {
  using type = T;
};
template <class T>
using same_t = typename same<T>::type;

template <int... I>
using indices = metal::integer_sequence<int, I...>;
template <int N>
using indices_below = metal::make_integer_sequence<int, N>;

}  // namespace __iron
