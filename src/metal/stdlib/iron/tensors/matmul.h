// matmul2d, of Metal Performance Primitives.
#pragma once

#include "fragment_products.h"
#include "tensor_reductions.h"

namespace __iron::tensors {

struct execution_thread {
  static constexpr int __groups = 0;
};

template <int N>
struct execution_simdgroups {
  static constexpr int __groups = N;
};

using execution_simdgroup = execution_simdgroups<1>;

}  // namespace __iron::tensors

namespace __iron::tensor_ops {

template <class Operand>
constexpr bool is_in_memory = false;
template <class... Arguments>
constexpr bool is_in_memory<tensor<Arguments...>> = true;

struct matmul2d_descriptor {
  enum class mode { multiply, multiply_accumulate };

  int m, n, k;
  bool transpose_left, transpose_right, relaxed_precision;
  mode matmul_mode;

  constexpr matmul2d_descriptor(int m, int n, int k = dynamic_length_v<int>,
                                bool transpose_left = false, bool transpose_right = false,
                                bool relaxed_precision = false, mode matmul_mode = mode::multiply)
      : m(m),
        n(n),
        k(k),
        transpose_left(transpose_left),
        transpose_right(transpose_right),
        relaxed_precision(relaxed_precision),
        matmul_mode(matmul_mode) {}

  // C++17 takes no class as a template's argument, so it goes as a number. A dynamic depth is 0.
  constexpr operator ulong() const {
    return ulong(ushort(m)) << 48 | ulong(ushort(n)) << 32 |
           ulong(k > 0 && k < 1 << 29 ? k : 0) << 3 | transpose_left << 2 | transpose_right << 1 |
           int(matmul_mode);
  }
};

template <ulong Descriptor, class Scope, class... Options>
class matmul2d {
  static constexpr int M = Descriptor >> 48, N = ushort(Descriptor >> 32),
                       K = uint(Descriptor) >> 3;
  static constexpr bool transposes_left = Descriptor & 4, transposes_right = Descriptor & 2,
                        accumulates = Descriptor & 1;
  static_assert(M > 0 && N > 0 && (M | N) < 1 << 15, "matmul2d needs a fixed M and N");

  template <int Rows, int Columns>
  using layout_t = conditional_t<Scope::__groups == 0, one_thread_layout<Rows, Columns>,
                                 fragment_layout<Rows, Columns, Scope::__groups>>;

  template <class T, class Index, int Rows, int Columns, bool IsTransposed = false>
  using matrix_t = cooperative_tensor<
      T, extents<Index, IsTransposed ? Rows : Columns, IsTransposed ? Columns : Rows>,
      layout_t<IsTransposed ? Columns : Rows, IsTransposed ? Rows : Columns>>;

  template <class T, class Index, int Rows, int Columns, bool IsTransposed>
  static auto input() {
    static_assert(Scope::__groups == 1 && K > 0,
                  "a cooperative input needs execution_simdgroup and a fixed K");
    return matrix_t<T, Index, Rows, Columns, IsTransposed>();
  }

  template <class T, class Index, bool OfRows>
  static auto reduced() {
    static_assert(Scope::__groups == 1, "a reduction needs execution_simdgroup");
    return cooperative_tensor<T, extents<Index, OfRows ? M : N>,
                              reduced_layout<layout_t<M, N>, OfRows>>();
  }

  template <class Input, class Source>
  static Input converted(const Source& source) {
    static_assert(__is_same(typename Input::layout, typename Source::layout),
                  "this cooperative tensor has another shape than the input");
    Input copy;
    unrolled<Input::get_capacity()>(
        [&](int i) { copy[i] = convert<typename Input::value_type>(source[i]); });
    return copy;
  }

 public:
  template <class Left, class Right, class T, class Index = int>
  auto get_destination_cooperative_tensor() const {
    return matrix_t<T, Index, M, N>();
  }

  template <class Left, class Right, class T, class Index = int>
  auto get_row_reduction_destination_cooperative_tensor() const {
    return reduced<T, Index, true>();
  }

  template <class Left, class Right, class T, class Index = int>
  auto get_column_reduction_destination_cooperative_tensor() const {
    return reduced<T, Index, false>();
  }

#define __IRON_MATMUL_INPUT(side, Element, Rows, Columns)                                          \
  template <class Left, class Right, class T, class Index = int>                                   \
  auto get_##side##_input_cooperative_tensor() const {                                             \
    return input<Element, Index, Rows, Columns, transposes_##side>();                              \
  }                                                                                                \
  template <class Left, class Right, class T, class Index = int, class Source>                     \
  auto get_##side##_input_cooperative_tensor(const Source& source) const {                         \
    return converted<matrix_t<Element, Index, Rows, Columns, transposes_##side>>(source);          \
  }                                                                                                \
  template <class Left, class Right, class T, class Index = int, class Source>                     \
  constexpr bool is_compatible_as_##side##_input(const Source&) const {                            \
    return __is_same(typename Source::layout,                                                      \
                     typename matrix_t<Element, Index, Rows, Columns, transposes_##side>::layout); \
  }

  __IRON_MATMUL_INPUT(left, Left, M, K)
  __IRON_MATMUL_INPUT(right, Right, K, N)

  template <class Left, class Right, class... Arguments>
  void run(const Left& left, const Right& right, const tensor<Arguments...>& destination) const {
    using T = typename tensor<Arguments...>::value_type;
    matrix_t<T, int, M, N> result;
    if constexpr (accumulates) result.load(destination);
    run(left, right, result);
    result.store(destination);
  }

  template <class Left, class Right, class T, class Extents>
  void run(const Left& left, const Right& right,
           cooperative_tensor<T, Extents, layout_t<M, N>>& destination) const {
    using A = typename Left::value_type;
    using B = typename Right::value_type;
    static_assert(has_integers<T> == (has_integers<A> && has_integers<B>) &&
                      (has_floats<A> || sizeof(A) == 1) && (has_floats<B> || sizeof(B) == 1),
                  "matmul2d multiplies floats and bytes, and gives an int only for two bytes");
    using Sum = conditional_t<has_floats<T>, float, int>;
    constexpr int capacity = layout_t<M, N>::capacity;
    Sum sums[capacity];
    for_elements<capacity>([&](int i) { sums[i] = accumulates ? Sum(destination[i]) : 0; });
    if constexpr (Scope::__groups == 0) {
      multiply_alone(left, right, sums);
    } else if constexpr (K > 0 && !(is_in_memory<Left> && is_in_memory<Right>)) {
      unrolled<fragment::count(K)>(
          [&](int k) { multiply_step(left, right, k * fragment::side, K, sums); });
    } else {
      const int depth = depth_of(left);
      for (int k = 0; k < depth; k += fragment::side) multiply_step(left, right, k, depth, sums);
    }
    for_elements<capacity>([&](int i) { destination[i] = T(sums[i]); });
  }

 private:
  template <class Left>
  static int depth_of(const Left& left) {
    return K > 0 ? K : left.get_extent(transposes_left);
  }

  template <class Left, class Right, class Sum>
  static void multiply_alone(const Left& left, const Right& right, Sum* sums) {
    const auto at = [](const auto& operand, bool is_transposed, int row, int column) {
      return Sum(
          operand.__at(is_transposed ? array<int, 2>{row, column} : array<int, 2>{column, row}));
    };
    for (int i = 0; i < M * N; ++i)
      for (int k = 0; k < depth_of(left); ++k)
        sums[i] += at(left, transposes_left, i / N, k) * at(right, transposes_right, k, i % N);
  }

  template <class Left, class Right, class Sum>
  static void multiply_step(const Left& left, const Right& right, int k, int depth, Sum* sums) {
    using A = typename Left::value_type;
    using B = typename Right::value_type;
    using Narrow = conditional_t<has_integers<A>, conditional_t<has_integers<B>, half, B>,
                                 conditional_t<has_integers<B> || __is_same(A, B), A, float>>;
    using Layout = layout_t<M, N>;
    factors rows[Layout::down], columns[Layout::across];
    unrolled<Layout::down>([&](int i) {
      rows[i] = factors_of<Narrow, true, transposes_left>(
          left, {k, Layout::first_row() + i * fragment::side}, {depth, M});
    });
    unrolled<Layout::across>([&](int j) {
      columns[j] = factors_of<Narrow, false, transposes_right>(
          right, {Layout::first_column() + j * fragment::side, k}, {N, depth});
    });
    unrolled<Layout::down * Layout::across>([&](int i) {
      multiply_fragments(rows[i / Layout::across], columns[i % Layout::across],
                         sums + i * fragment::elements);
    });
  }
};

}  // namespace __iron::tensor_ops
