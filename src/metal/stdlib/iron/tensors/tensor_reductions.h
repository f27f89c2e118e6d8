// Reductions of a cooperative tensor's rows and columns.
#pragma once

#include "../common.h"
#include "../lanes.h"
#include "cooperative_tensor.h"

namespace __iron::tensor_ops {

using namespace tensors;

enum class reduction_operation { sum, max, min };

template <class T>
struct reduction_operation_identity {
  static constexpr T sum_identity = T(0);
  static constexpr T max_identity = metal::numeric_limits<T>::lowest();
  static constexpr T min_identity = metal::numeric_limits<T>::max();
};

template <class T, class Source, class Destination>
void reduce_lines(const Source& source, Destination& destination, reduction_operation operation,
                  T identity) {
  using Layout = typename Destination::layout;
  const auto combine = [=](T a, T b) {
    return operation == reduction_operation::sum   ? T(a + b)
           : operation == reduction_operation::max ? greatest(a, b)
                                                   : least(a, b);
  };
  unrolled<Layout::capacity>([&](int i) { destination[i] = identity; });
  unrolled<Source::get_capacity()>([&](int i) {
    T& partial = destination[Layout::template from<typename Source::layout>(i)];
    if (source.is_valid_element(i)) partial = combine(partial, source[i]);
  });
  unrolled<5>([&](auto bit) {
    if constexpr (Layout::sharing >> bit & 1)
      unrolled<Layout::capacity>([&](int i) {
        destination[i] =
            combine(destination[i], from_lane(destination[i], __iron_lane_index() ^ 1 << bit));
      });
  });
}

template <class T, class From, class To, class Layout>
void reduce_rows(const cooperative_tensor<T, From, Layout>& source,
                 cooperative_tensor<T, To, reduced_layout<Layout, true>>& destination,
                 reduction_operation operation = reduction_operation::sum,
                 same_t<T> identity = T(0)) {
  reduce_lines(source, destination, operation, identity);
}

template <class T, class From, class To, class Layout>
void reduce_columns(const cooperative_tensor<T, From, Layout>& source,
                    cooperative_tensor<T, To, reduced_layout<Layout, false>>& destination,
                    reduction_operation operation = reduction_operation::sum,
                    same_t<T> identity = T(0)) {
  reduce_lines(source, destination, operation, identity);
}

template <class Source, class Destination>
constexpr bool is_iterator_compatible(const Source&, const Destination&) {
  using From = typename Source::layout;
  using To = typename Destination::layout;
  return __is_same(To, From) || __is_same(To, reduced_layout<From, true>) ||
         __is_same(To, reduced_layout<From, false>);
}

}  // namespace __iron::tensor_ops
