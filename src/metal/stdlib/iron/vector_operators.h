// The operators of vectors. A scalar operand is first converted to the vector's element type.
#pragma once

#include "componentwise.h"

namespace __iron {

template <class A, class B = A, class V = typename join<A, B>::type>
using operand_t = enable_if_t<length_of<V> != 0, V>;

template <class A, class B = A>
using integer_operand_t = enable_if_t<has_integers<operand_t<A, B>>, operand_t<A, B>>;

// A shift's count may be a vector of another integer type.
template <class A, class B>
using shifted_t = integer_operand_t<
    A, conditional_t<length_of<A> != 0 && length_of<A> == length_of<B> && has_integers<B>, A, B>>;

// Operators are the bulk of most kernels, so they name the components instead of calling `each`.
#define __IRON_COMBINE(R, op)                                        \
  R result{};                                                        \
  if constexpr (length_of<V> == 1 || length_of<V> > 4) {             \
    for (int i = 0; i < length_of<V>; ++i) result[i] = a[i] op b[i]; \
  } else {                                                           \
    result.x = a.x op b.x;                                           \
    result.y = a.y op b.y;                                           \
    if constexpr (length_of<V> > 2) result.z = a.z op b.z;           \
    if constexpr (length_of<V> > 3) result.w = a.w op b.w;           \
  }                                                                  \
  return result;

#define __IRON_ASSIGNMENT(op, operand)                                          \
  template <class A, class B, class V = operand<plain_t<A>, B>,                 \
            enable_if_t<length_of<plain_t<A>> != 0 && !__is_const(A), int> = 0> \
  constexpr A& operator op## = (A & a, B b) {                                   \
    a = plain_t<A>(plain_t<A>(a) op b);                                         \
    return a;                                                                   \
  }

#define __IRON_ARITHMETIC(op, operand)                 \
  template <class A, class B, class V = operand<A, B>> \
  constexpr V operator op(A left, B right) {           \
    const V a(left), b(right);                         \
    __IRON_COMBINE(V, op)                              \
  }                                                    \
  __IRON_ASSIGNMENT(op, operand)

__IRON_ARITHMETIC(+, operand_t)
__IRON_ARITHMETIC(-, operand_t)
__IRON_ARITHMETIC(*, operand_t)
__IRON_ARITHMETIC(/, operand_t)
__IRON_ARITHMETIC(%, integer_operand_t)
__IRON_ARITHMETIC(&, integer_operand_t)
__IRON_ARITHMETIC(|, integer_operand_t)
__IRON_ARITHMETIC(^, integer_operand_t)

// Elements are not promoted, so the count wraps at their own width.
#define __IRON_SHIFT(op)                                           \
  template <class A, class B, class V = shifted_t<A, B>>           \
  constexpr V operator op(A left, B right) {                       \
    const V a(left), b(V(right) & (8 * sizeof(element_t<V>) - 1)); \
    __IRON_COMBINE(V, op)                                          \
  }                                                                \
  __IRON_ASSIGNMENT(op, shifted_t)

__IRON_SHIFT(<<)
__IRON_SHIFT(>>)

#define __IRON_COMPARISON(op)                                      \
  template <class A, class B, class V = operand_t<A, B>>           \
  constexpr with_element_t<V, bool> operator op(A left, B right) { \
    using Mask = with_element_t<V, bool>;                          \
    const V a(left), b(right);                                     \
    __IRON_COMBINE(Mask, op)                                       \
  }

__IRON_COMPARISON(==)
__IRON_COMPARISON(!=)
__IRON_COMPARISON(<)
__IRON_COMPARISON(<=)
__IRON_COMPARISON(>)
__IRON_COMPARISON(>=)

template <class A, class B, class Mask = with_element_t<operand_t<A, B>, bool>>
constexpr Mask operator&&(A a, B b) {
  return Mask(a) & Mask(b);
}

template <class A, class B, class Mask = with_element_t<operand_t<A, B>, bool>>
constexpr Mask operator||(A a, B b) {
  return Mask(a) | Mask(b);
}

template <class A, class V = operand_t<A>>
constexpr with_element_t<V, bool> operator!(A a) {
  return a == 0;
}

template <class A, class V = operand_t<A>>
constexpr V operator+(A a) {
  return a;
}

template <class A, class V = operand_t<A>>
constexpr V operator-(A a) {
  return each<V>([](auto x) { return -x; }, a);
}

template <class A, class V = integer_operand_t<A>>
constexpr V operator~(A a) {
  return a ^ -1;
}

#define __IRON_STEP(op, assignment)                   \
  template <class A, class = operand_t<plain_t<A>>>   \
  constexpr A& operator op(A& a) {                    \
    return a assignment 1;                            \
  }                                                   \
  template <class A, class V = operand_t<plain_t<A>>> \
  constexpr V operator op(A& a, int) {                \
    const plain_t<A> old(a);                          \
    a assignment 1;                                   \
    return old;                                       \
  }

__IRON_STEP(++, +=)
__IRON_STEP(--, -=)

}  // namespace __iron
