#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
#include <metal_stdlib>
#include <metal_tensor>
using namespace metal;
using namespace mpp::tensor_ops;

template <class T>
using Matrix = tensor<device T, dextents<int, 2>>;

constant constexpr auto accumulate = matmul2d_descriptor::mode::multiply_accumulate;

#ifdef SCOPE
// The operands are smaller than the tile, and their depth is no multiple of a fragment's.
kernel void product(Matrix<IN> a, Matrix<IN> b, Matrix<OUT> c) {
  constexpr auto shape = matmul2d_descriptor(32, 48, static_cast<int>(dynamic_extent), LEFT, RIGHT, false, accumulate);
  matmul2d<shape, SCOPE> op;
  op.run(a, b, c);
}
#endif

#ifdef LEFT
kernel void in_registers(Matrix<half> a, Matrix<half> b, Matrix<float> c) {
  constexpr auto shape = matmul2d_descriptor(16, 32, 32, LEFT, RIGHT);
  matmul2d<shape, execution_simdgroup> op;
  auto left = op.get_left_input_cooperative_tensor<half, half, float>();
  auto right = op.get_right_input_cooperative_tensor<half, half, float>();
  auto result = op.get_destination_cooperative_tensor<decltype(left), decltype(right), float>();
  left.load(a);
  right.load(b);
  op.run(left, right, result);
  for (ushort i = 0; i < result.get_capacity(); ++i) {
    const auto index = result.get_multidimensional_index(i);
    if (result.is_valid_element(i)) c[index[0], index[1]] = result[i];
  }
}
#endif

kernel void reductions(Matrix<float> a, Matrix<float> b, Matrix<float> c, tensor<device float, dextents<int, 1>> sums) {
  constexpr auto shape = matmul2d_descriptor(24, 24, 8);
  matmul2d<shape, execution_simdgroup> op;
  auto result = op.get_destination_cooperative_tensor<decltype(a), decltype(b), float>();
  auto largest = op.get_row_reduction_destination_cooperative_tensor<decltype(a), decltype(b), float>();
  auto total = op.get_column_reduction_destination_cooperative_tensor<decltype(a), decltype(b), float>();
  op.run(a, b, result);
  reduce_rows(result, largest, reduction_operation::max, reduction_operation_identity<float>::max_identity);
  reduce_columns(result, total);
  for (auto it = result.begin(); it != result.end(); ++it) *it -= *largest.map_iterator(it);
  result.store(c);
  total.store(sums);
}

#ifndef ROW
#define ROW 1
#endif

kernel void views(Matrix<int> m, device int* out) {
  auto own = tensor(out, dextents<int, 2>(2, 2), array<int, 2>{1, 3});
  auto part = m.slice<2, 2>(1, ROW);
  own[1, 1] = part[1, 0];
  own.set(m.slice(3, 0).get_extent(0), 0, 0);
  own.set(m.get(9, 0), 1, 0);
  own.set(5, 2, 0);
  out[3] = m.get_stride(1);
}
