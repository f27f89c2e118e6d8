// Type traits. Programs add the ones that Metal lacks to its namespace, such as `void_t` and
// `is_empty`, so those must stay out.
#pragma once

#include "shapes.h"

namespace metal {

template <class T, T Value>
struct integral_constant {
  using value_type = T;
  using type = integral_constant;
  static constexpr T value = Value;
  constexpr operator T() const { return Value; }
  constexpr T operator()() const { return Value; }
};

template <bool Value>
using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool Condition, class Then, class Else>
struct conditional {
  using type = Then;
};
template <class Then, class Else>
struct conditional<false, Then, Else> {
  using type = Else;
};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <class... Conditions>
struct conjunction : true_type {};
template <class First, class... Rest>
struct conjunction<First, Rest...>
    : conditional_t<bool(First::value), conjunction<Rest...>, false_type> {};
template <class... Conditions>
constexpr bool conjunction_v = conjunction<Conditions...>::value;

template <class... Conditions>
struct disjunction : false_type {};
template <class First, class... Rest>
struct disjunction<First, Rest...>
    : conditional_t<bool(First::value), true_type, disjunction<Rest...>> {};
template <class... Conditions>
constexpr bool disjunction_v = disjunction<Conditions...>::value;

#define __IRON_PREDICATE(name, ...)            \
  template <class T>                           \
  struct name : bool_constant<__VA_ARGS__> {}; \
  template <class T>                           \
  constexpr bool name##_v = name<T>::value;

__IRON_PREDICATE(negation, !bool(T::value))
__IRON_PREDICATE(is_void, __is_void(T))
__IRON_PREDICATE(is_null_pointer, __is_same(__iron::plain_t<T>, nullptr_t))
__IRON_PREDICATE(is_array, __is_array(T))
__IRON_PREDICATE(is_enum, __is_enum(T))
__IRON_PREDICATE(is_union, __is_union(T))
__IRON_PREDICATE(is_function, __is_function(T))
__IRON_PREDICATE(is_pointer, __is_pointer(T))
__IRON_PREDICATE(is_reference, __is_reference(T))
__IRON_PREDICATE(is_lvalue_reference, __is_lvalue_reference(T))
__IRON_PREDICATE(is_rvalue_reference, __is_rvalue_reference(T))
__IRON_PREDICATE(is_const, __is_const(T))
__IRON_PREDICATE(is_volatile, __is_volatile(T))
__IRON_PREDICATE(is_scalar, __is_scalar(T))
__IRON_PREDICATE(is_trivially_copyable, __is_trivially_copyable(T))
__IRON_PREDICATE(is_vec, __iron::length_of<__iron::plain_t<T>> != 0)
__IRON_PREDICATE(is_class, __is_class(T) && !is_vec_v<T>)

// In Metal, these are true of a vector if they are true of its elements.
#define __IRON_ELEMENT_PREDICATE(name) \
  __IRON_PREDICATE(name, __##name(__iron::element_t<__iron::plain_t<T>>))

__IRON_ELEMENT_PREDICATE(is_arithmetic)
__IRON_ELEMENT_PREDICATE(is_integral)
__IRON_ELEMENT_PREDICATE(is_floating_point)
__IRON_ELEMENT_PREDICATE(is_signed)
__IRON_ELEMENT_PREDICATE(is_unsigned)

#define __IRON_RELATION(name)                     \
  template <class A, class B>                     \
  struct name : bool_constant<__##name(A, B)> {}; \
  template <class A, class B>                     \
  constexpr bool name##_v = __##name(A, B);

__IRON_RELATION(is_same)
__IRON_RELATION(is_base_of)
__IRON_RELATION(is_convertible)
__IRON_RELATION(is_assignable)

template <class T, class... Arguments>
struct is_constructible : bool_constant<__is_constructible(T, Arguments...)> {};
template <class T, class... Arguments>
constexpr bool is_constructible_v = __is_constructible(T, Arguments...);

#define __IRON_TRANSFORM(name, ...) \
  template <class T>                \
  struct name {                     \
    using type = __VA_ARGS__;       \
  };                                \
  template <class T>                \
  using name##_t = typename name<T>::type;

__IRON_TRANSFORM(add_const, const T)
__IRON_TRANSFORM(add_volatile, volatile T)
__IRON_TRANSFORM(add_cv, const volatile T)
__IRON_TRANSFORM(add_pointer, __add_pointer(T))
__IRON_TRANSFORM(add_lvalue_reference, __add_lvalue_reference(T))
__IRON_TRANSFORM(add_rvalue_reference, __add_rvalue_reference(T))
__IRON_TRANSFORM(remove_const, __remove_const(T))
__IRON_TRANSFORM(remove_volatile, __remove_volatile(T))
__IRON_TRANSFORM(remove_cv, __remove_cv(T))
__IRON_TRANSFORM(remove_reference, __remove_reference_t(T))
__IRON_TRANSFORM(remove_pointer, __remove_pointer(T))
__IRON_TRANSFORM(remove_extent, __remove_extent(T))
__IRON_TRANSFORM(remove_all_extents, __remove_all_extents(T))
__IRON_TRANSFORM(remove_addrspace, T)
__IRON_TRANSFORM(decay, __iron::plain_t<__decay(T)>)
__IRON_TRANSFORM(underlying_type, __underlying_type(T))
__IRON_TRANSFORM(make_scalar, __iron::element_t<__iron::plain_t<T>>)
__IRON_TRANSFORM(make_signed, __iron::with_element_t<T, __make_signed(__iron::element_t<T>)>)
__IRON_TRANSFORM(make_unsigned, __iron::with_element_t<T, __make_unsigned(__iron::element_t<T>)>)

template <class T>
struct remove_addrspace<__attribute__((address_space(1))) T> : __iron::same<T> {};
template <class T>
struct remove_addrspace<__attribute__((address_space(3))) T> : __iron::same<T> {};
template <class T>
struct remove_addrspace<const __attribute__((address_space(4))) T> : __iron::same<T> {};

template <class T>
struct vec_elements : integral_constant<int, __iron::length_of<__iron::plain_t<T>>> {};

template <class T>
struct alignment_of : integral_constant<size_t, alignof(T)> {};

template <class T>
add_rvalue_reference_t<T> declval();

}  // namespace metal

namespace __iron {
using metal::conditional_t, metal::enable_if_t;
}
