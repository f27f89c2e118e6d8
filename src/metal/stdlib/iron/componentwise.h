// Makes functions of vectors from functions of scalars, and finds the type of mixed arguments.
#pragma once

#include "vector.h"

// Apple's library has an overload for each of these types. The front end refuses a call that could
// not choose between them.
#define __IRON_OF_FLOATS __attribute__((annotate("iron.of_floats")))
#define __IRON_OF_INTEGERS __attribute__((annotate("iron.of_integers")))

namespace __iron {

// The type that two operands share, or void if there is none. A scalar takes a vector's type.
template <class A, class B, bool = is_number<A>, bool = is_number<B>>
struct join : same<void> {};
template <class A, class B>
struct join<A, B, true, true> : same<decltype(A() + B())> {};
template <class A>
struct join<A, A, true, true> : same<conditional_t<__is_enum(A), decltype(+A()), A>> {};
template <>
struct join<half, bfloat> : same<float> {};
template <>
struct join<bfloat, half> : same<float> {};
template <class Shape, bool P, class B>
struct join<vector<Shape, P>, B, false, true> : same<vector<Shape>> {};
template <class A, class Shape, bool P>
struct join<A, vector<Shape, P>, true, false> : same<vector<Shape>> {};
template <class Shape, bool P, bool Q>
struct join<vector<Shape, P>, vector<Shape, Q>, false, false> : same<vector<Shape>> {};

template <class... A>
struct common : same<void> {};
template <class A>
struct common<A> : join<A, A> {};
template <class A, class... Rest>
struct common<A, Rest...> : join<A, typename common<Rest...>::type> {};

template <class... A>
using common_t = typename common<A...>::type;

// What a function of `Arity` arguments works on: no type unless they are of the right kind. Such
// functions are variadic templates, which lose to any overload of a program's own that fits as
// well.
template <int Arity, class... A>
using number_t = enable_if_t<sizeof...(A) == Arity && !__is_void(common_t<A...>), common_t<A...>>;

template <int Arity, class... A>
using integer_t = enable_if_t<has_integers<common_t<A...>>, number_t<Arity, A...>>;

// Metal's maths is on half and float, so any other scalar becomes a float.
template <class T>
using promoted_t = enable_if_t<length_of<T> == 0 || has_floats<T>,
                               conditional_t<length_of<T> != 0 || __is_same(T, half), T, float>>;

template <int Arity, class... A>
using real_t = promoted_t<number_t<Arity, A...>>;

// `fast` and `precise` have only single precision.
template <int Arity, class... A>
using single_t = conditional_t<length_of<common_t<A...>> == 0, float, real_t<Arity, A...>>;

// A scalar stands for every component.
template <int I, class T>
constexpr element_t<T> component(const T& v) {
  if constexpr (length_of<T> == 0) {
    return v;
  } else if constexpr (length_of<T> == 1 || length_of<T> > 4) {
    return v[I];
  } else if constexpr (I == 0) {
    return v.x;
  } else if constexpr (I == 1) {
    return v.y;
  } else if constexpr (I == 2) {
    return v.z;
  } else {
    return v.w;
  }
}

template <int I, class F, class... A>
constexpr auto call_on_component(F f, const A&... a) {
  return f(component<I>(a)...);
}

template <class R, int... I, class F, class... A>
constexpr R call_on_components(indices<I...>, F f, const A&... a) {
  return R{__iron::call_on_component<I>(f, a...)...};
}

// Calls `f` on each component, in order. It is not a loop, so that the vectors stay in registers.
template <class R, class F, class... A>
constexpr R each(F f, const A&... a) {
  if constexpr (length_of<R> == 0) {
    return convert<R>(f(a...));
  } else {
    return __iron::call_on_components<R>(indices_below<length_of<R>>(), f, a...);
  }
}

// Calls a function of floats on each component, once the arguments are rounded to R.
template <class R, auto Function, class... A>
constexpr R each_as_float(A... a) {
  return each<R>([](auto... x) { return Function(float(x)...); }, convert<R>(a)...);
}

template <int... I, class F, class T>
constexpr auto fold_components(indices<I...>, F f, const T& v) {
  element_t<T> result = component<0>(v);
  ((result = f(result, component<I + 1>(v))), ...);
  return result;
}

// Combines the components from first to last.
template <class F, class T>
constexpr element_t<T> fold(F f, const T& v) {
  return __iron::fold_components(indices_below<(length_of<T> ? length_of<T> - 1 : 0)>(), f, v);
}

}  // namespace __iron
