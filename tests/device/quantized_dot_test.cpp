// Products of fp8 and of small integers, with and without scales.
#include "tests/support/matrices.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(QuantizedDot);

// `b` is stored with its depth along its rows, as tensor cores want it, unless `flips` is 1.
template <DType A, DType B, DType S>
void multiply_quantized(const Tensor<A>& a, const Tensor<B>& b, const Tensor<S>& c,
                        const Value<u32>& m, const Value<u32>& n, const Value<u32>& k,
                        unsigned depth, unsigned flips) {
  const auto right = (flips & 1) != 0 ? View(b, k, n) : transpose(View(b, n, k));
  const unsigned side = depth > 128 ? 16 : 64;
  const auto row = group_id<0>() * side;
  const auto column = group_id<1>() * side;
  Tile<S> sum = load(View(c, m, n)(row, column), {side, side});
  for (const auto i : range(0, k, depth)) {
    const Tile<A> left = load(View(a, m, k)(row, i), {side, depth});
    if ((flips & 2) != 0) {
      sum = dot(left, load(right(i, column), {depth, side}), sum, Precision::fast);
    } else {
      sum += dot(left, load(right(i, column), {depth, side}));
    }
  }
  store(View(c, m, n)(row, column), sum);
}

IRON_KERNEL_TU(float8_product, (f8e4m3, f8e5m2), (f8e4m3, f4e2m1, f8e5m2), Tensor<T> a, Tensor<U> b,
               Tensor<f32> c, Scalar<u32> m, Scalar<u32> n, Scalar<u32> k, Constant<u32> depth,
               Constant<u32> flips) {
  multiply_quantized(a, b, c, m, n, k, depth.value_or(32), flips.value_or(0));
}

IRON_KERNEL_TU(int8_product, (i8, u8), (i8, i4, u8), Tensor<T> a, Tensor<U> b, Tensor<i32> c,
               Scalar<u32> m, Scalar<u32> n, Scalar<u32> k, Constant<u32> depth,
               Constant<u32> flips) {
  multiply_quantized(a, b, c, m, n, k, depth.value_or(32), flips.value_or(0));
}

struct QuantizedCase {
  DType left;
  DType right;
  unsigned depth;
  unsigned flips;
};

// Integers come from the ends of their range, so that sums pass 2^24 and wrap.
Numbers quantized_values(std::size_t count, DType dtype, unsigned seed) {
  Numbers values = small_integers(count, seed);
  for (double& value : values) {
    if (dtype == u8) value = 252 + value;
    if (dtype == i8) value = value == 3 ? 127 : -125 + value;
    if (dtype == i4) value = (2 * value) - 2;
  }
  return values;
}

void expect_quantized_product(const Device& device, const QuantizedCase& given, std::size_t m,
                              std::size_t n, std::size_t k) {
  const auto& [left, right, depth, flips] = given;
  const Numbers a = quantized_values(m * k, left, 1);
  const Numbers b = quantized_values(k * n, right, 2);
  const double start = is_float(left) ? 5 : 2147000001;
  const Buffer c = device.buffer_from(Numbers(m * n, start), is_float(left) ? f32 : i32);
  const std::size_t side = depth > 128 ? 16 : 64;
  const Grid grid = Grid::groups({tiles_for(m, side), tiles_for(n, side), 1}, 128);
  const Kernel kernel = is_float(left) ? float8_product::kernel_ir_for(left, right)
                                       : int8_product::kernel_ir_for(left, right);
  device.compile(kernel, grid, {{"depth", depth}, {"flips", flips}})
      .launch(grid,
              {device.buffer_from(a, left),
               device.buffer_from((flips & 1) != 0 ? b : transposed(b, k, n), right), c, m, n, k});
  Numbers want = product(a, b, m, n, k);
  for (double& sum : want) sum = static_cast<std::int32_t>(static_cast<std::int64_t>(sum + start));
  EXPECT_EQ(c.values(), want) << to_string(left) << " by " << to_string(right) << ", " << depth
                              << " deep, flips " << flips;
}

TEST_P(QuantizedDot, Float8SumsInF32) {
  for (const QuantizedCase& given : {QuantizedCase{f8e4m3, f8e4m3, 64, 0},
                                     {f8e4m3, f8e5m2, 32, 2},
                                     {f8e5m2, f8e4m3, 16, 1},
                                     {f8e5m2, f4e2m1, 32, 0}})
    expect_quantized_product(device(), given, 70, 66, 144);
}

TEST_P(QuantizedDot, IntegerSumsAreExactAndWrap) {
  for (const QuantizedCase& given : {QuantizedCase{i8, i8, 64, 0},
                                     {u8, i8, 32, 3},
                                     {i8, i4, 32, 0},
                                     {u8, u8, 384, 0},
                                     {i8, u8, 48, 1}})
    expect_quantized_product(device(), given, 19, 22, 1200);
}

// The first product has scales for blocks of 32 and of 64, and the second for the tensor and the
// column.
IRON_KERNEL_TU(scaled_products, (f8e4m3, i8, bf16), (f8e4m3, f4e2m1, i4), Tensor<T> a, Tensor<U> b,
               Tensor<f16> a_scales, Tensor<u8> b_scales, Tensor<f32> out, Scalar<f32> whole) {
  Tile<f32> by_blocks({64, 32}, 1);
  Tile<f32> by_columns({64, 32});
  for (const auto i : range(0, 256, 128)) {
    const Tile<T> left = load(View(a, 64, 256)(0, i), {64, 128});
    const Tile<U> right = transpose(load(View(b, 32, 256)(0, i), {32, 128}));
    by_blocks = scaled_dot(left, load(View(a_scales, 64, 8)(0, i / 32), {64, 4}), right,
                           load(View(b_scales, 4, 32)(i / 64, 0), {2, 32}), by_blocks);
    by_columns += scaled_dot(left, whole, right, load(View(b_scales, 1, 32)(0, 0), {1, 32}));
  }
  store(View(out, 128, 32)(0, 0), by_blocks);
  store(View(out, 128, 32)(64, 0), by_columns);
}

TEST_P(QuantizedDot, ScalesByTensorColumnAndBlock) {
  const Numbers a = small_integers(std::size_t{64} * 256, 1);
  const Numbers b = small_integers(std::size_t{256} * 32, 2);
  const Numbers a_scales = small_integers(std::size_t{64} * 8, 3);
  const Numbers exponents = small_integers(std::size_t{4} * 32, 4);
  const auto scaled_b = [&](std::size_t block_depth) {
    return tabulate(b.size(), [&](std::size_t i) {
      return b[i] * std::exp2(exponents[(i / 32 / block_depth * 32) + (i % 32)]);
    });
  };
  Numbers want = product(tabulate(a.size(), [&](std::size_t i) { return a[i] * a_scales[i / 32]; }),
                         scaled_b(64), 64, 32, 256);
  for (double& sum : want) ++sum;
  for (const double sum : product(a, scaled_b(256), 64, 32, 256)) want.push_back(sum * 1.5);
  for (const auto& [left, right] :
       {std::pair(f8e4m3, f8e4m3), {f8e4m3, f4e2m1}, {i8, i4}, {bf16, i4}}) {
    const Buffer out = zeros(want.size(), f32);
    run(scaled_products::kernel_ir_for(left, right), Grid::groups(1, 128),
        {filled(a, left), filled(transposed(b, 256, 32), right), filled(a_scales, f16),
         filled(tabulate(128, [&](std::size_t i) { return exponents[i] + 127; }), u8), out, 1.5});
    EXPECT_EQ(out.values(), want) << to_string(left) << " by " << to_string(right);
  }
}

IRON_KERNEL_T(every_exponent, (f8e5m2), Tensor<f32> out) {
  const Tile<T> ones({16, 16}, 1);
  const Tile<u8> scales = cast<u8>(column_indices(16) + (group_id<0>() * 16));
  store(View(out, 1, 256)(0, group_id<0>() * 16), scaled_dot(ones, 0.0625, ones, scales));
}

TEST_P(QuantizedDot, AScaleOfBytesIsE8M0) {
  const Buffer out = zeros(256, f32);
  run(every_exponent::kernel_ir_for(f8e5m2), Grid::groups(16, 32), {out});
  const Numbers got = out.values();
  for (std::size_t i = is_on("metal") ? 1 : 0; i < 255; ++i)
    EXPECT_EQ(got[i], std::ldexp(1, static_cast<int>(i) - 127));
  EXPECT_TRUE(std::isnan(got[255]));
}

}  // namespace
}  // namespace iron::testing
