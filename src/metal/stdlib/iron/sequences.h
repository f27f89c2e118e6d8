// Lists of integers that are known while compiling.
#pragma once

#include "scalars.h"

namespace metal {

template <class T, T... I>
struct integer_sequence {
  using value_type = T;
  static constexpr size_t size() { return sizeof...(I); }
};

template <class T, T N>
using make_integer_sequence = __make_integer_seq<integer_sequence, T, N>;

template <size_t... I>
using index_sequence = integer_sequence<size_t, I...>;

template <size_t N>
using make_index_sequence = make_integer_sequence<size_t, N>;

}  // namespace metal
