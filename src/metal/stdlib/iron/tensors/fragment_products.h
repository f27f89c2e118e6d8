// Products of 16 x 16 fragments, made of those of 8 x 8 matrices, which tensor cores can do.
//
// A lane has four neighbours in a fragment, and two in a matrix. So each matrix takes every other
// pair of the fragment's columns, and the right operand's rows follow the left one's columns.
#pragma once

#include "../lanes.h"
#include "cooperative_tensor.h"

namespace __iron::tensor_ops {

using namespace tensors;

// Where in a fragment, as it is stored, a lane finds one of its eight factors.
template <bool IsLeft, bool IsTransposed, int Factor>
struct factor_place {
  static constexpr int down(int lane) {
    const int row = fragment::row(lane, 0);
    return IsLeft ? fragment::row(lane, Factor) : row / 2 * 4 + Factor / 4 * 2 + row % 2;
  }
  static constexpr int row(int lane) {
    return IsTransposed ? fragment::column(lane, Factor) : down(lane);
  }
  static constexpr int column(int lane) {
    return IsTransposed ? down(lane) : fragment::column(lane, Factor);
  }

  static constexpr bool is_ever(int element) {
    for (int lane = 0; lane < 32; ++lane)
      if (fragment::element(row(lane), column(lane)) == element) return true;
    return false;
  }
  static constexpr bool is_own = IsLeft && !IsTransposed;
};

// Both return a lane's factor of the fragment at an origin, or zero past `size`.
template <class Place, class... Arguments>
auto factor_of(const tensor<Arguments...>& operand, array<int, 2> origin, array<int, 2> size) {
  const int lane = __iron_lane_index();
  const array<int, 2> index{origin[0] + Place::column(lane), origin[1] + Place::row(lane)};
  using T = typename tensor<Arguments...>::value_type;
  return (index[0] < size[0]) & (index[1] < size[1]) ? operand.__at(index) : T(0);
}

template <class Place, class T, class Extents, class Layout>
T factor_of(const cooperative_tensor<T, Extents, Layout>& operand, array<int, 2> origin,
            array<int, 2> size) {
  const int lane = __iron_lane_index(), row = Place::row(lane), column = Place::column(lane);
  const int first = (origin[1] / fragment::side * Layout::across + origin[0] / fragment::side) *
                    fragment::elements;
  T factor = T(0);
  unrolled<fragment::elements>([&](auto element) {
    if constexpr (Place::is_ever(element)) {
      T offered = operand.__elements[first + element];
      if constexpr (!Place::is_own) offered = from_lane(offered, fragment::lane(row, column));
      factor = fragment::element(row, column) == element ? offered : factor;
    }
  });
  return (origin[0] + column < size[0]) & (origin[1] + row < size[1]) ? factor : T(0);
}

using factors = array<float, fragment::elements>;

// `Narrow` holds any of them exactly. The origin and the size are as if it were not transposed.
template <class Narrow, bool IsLeft, bool IsTransposed, class Operand>
factors factors_of(const Operand& operand, array<int, 2> origin, array<int, 2> size) {
  const auto stored = [](array<int, 2> index) {
    return IsTransposed ? array<int, 2>{index[1], index[0]} : index;
  };
  factors found;
  unrolled<fragment::elements>([&](auto i) {
    found[i] = convert<Narrow>(
        factor_of<factor_place<IsLeft, IsTransposed, i>>(operand, stored(origin), stored(size)));
  });
  return found;
}

// Integers are summed apart, since a float holds only one fragment's worth exactly.
template <class Sum>
void multiply_fragments(const factors& left, const factors& right, Sum* sums) {
  unrolled<4>([&](int pair) {
    Sum* own = sums + 2 * pair;
    float x = has_floats<Sum> ? own[0] : 0, y = has_floats<Sum> ? own[1] : 0;
    unrolled<2>([&](int depth) {
      const int a = pair / 2 * 4 + 2 * depth, b = 4 * depth + pair % 2 * 2;
      const ulong bits =
          __iron_simdgroup_multiply(left[a], left[a + 1], right[b], right[b + 1], x, y);
      x = as_type<float>(uint(bits)), y = as_type<float>(uint(bits >> 32));
    });
    own[0] = has_floats<Sum> ? Sum(x) : own[0] + Sum(x);
    own[1] = has_floats<Sum> ? Sum(y) : own[1] + Sum(y);
  });
}

}  // namespace __iron::tensor_ops
