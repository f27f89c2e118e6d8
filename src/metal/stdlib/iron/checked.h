// What the library tells the checker. Other devices compile these to nothing.
#pragma once

#include "builtins.h"
#include "traits.h"

namespace __iron {

// Where the condition holds, Metal does not say what the value is.
template <__iron_unspecified Reason, class T>
constexpr T unspecified_if(bool condition, T value) {
#ifdef __IRON_CHECKED__
  using Bits = conditional_t<sizeof(T) <= 2, conditional_t<sizeof(T) == 1, uchar, ushort>,
                             conditional_t<sizeof(T) == 4, uint, ulong>>;
  if (!__builtin_is_constant_evaluated())
    return as_type<T>(Bits(__iron_unspecified_if(as_type<Bits>(value), condition, Reason)));
#endif
  return value;
}

}  // namespace __iron

// A macro, since subscripts of vectors are everywhere, and each call has to be inlined.
#ifdef __IRON_CHECKED__
#define __IRON_INDEX(index, length) (__iron_check_index(index, length), index)
#else
#define __IRON_INDEX(index, length) (index)
#endif
