// Overloads that only exist to turn a mistake into a compile error that says what to write.
#pragma once

#include <iron/dsl/value.h>

namespace iron {

#define IRON_DETAIL_REFUSE_MIXED(symbol)                                         \
  template <DType D, DType E>                                                    \
    requires(D != E)                                                             \
  auto operator symbol(const Value<D>& a, const Value<E>& /*b*/) {               \
    static_assert(detail::misused<D>, "iron: mixing dtypes needs cast<D>(...)"); \
    return a;                                                                    \
  }

IRON_DETAIL_REFUSE_MIXED(+)
IRON_DETAIL_REFUSE_MIXED(-)
IRON_DETAIL_REFUSE_MIXED(*)
IRON_DETAIL_REFUSE_MIXED(/)
IRON_DETAIL_REFUSE_MIXED(%)
IRON_DETAIL_REFUSE_MIXED(<<)
IRON_DETAIL_REFUSE_MIXED(>>)
IRON_DETAIL_REFUSE_MIXED(&)
IRON_DETAIL_REFUSE_MIXED(|)
IRON_DETAIL_REFUSE_MIXED(^)
IRON_DETAIL_REFUSE_MIXED(==)
IRON_DETAIL_REFUSE_MIXED(!=)
IRON_DETAIL_REFUSE_MIXED(<)
IRON_DETAIL_REFUSE_MIXED(<=)
IRON_DETAIL_REFUSE_MIXED(>)
IRON_DETAIL_REFUSE_MIXED(>=)

#undef IRON_DETAIL_REFUSE_MIXED

template <class A, class B>
  requires(Traced<A> || Traced<B>)
auto operator&&(const A& a, const B& /*b*/) {
  static_assert(sizeof(A) == 0,
                "iron: && cannot short-circuit on traced values: use & to evaluate both sides, "
                "or a nested IRON_IF to guard the second");
  return a;
}

template <class A, class B>
  requires(Traced<A> || Traced<B>)
auto operator||(const A& a, const B& /*b*/) {
  static_assert(sizeof(A) == 0,
                "iron: || cannot short-circuit on traced values: use | to evaluate both sides, "
                "or a nested IRON_IF to guard the second");
  return a;
}

}  // namespace iron
