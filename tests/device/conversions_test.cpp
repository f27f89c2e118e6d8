// Where a dtype is too narrow for a result, a literal or a place, the value is still C++'s.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "tests/support/expect.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Conversions);

// One text for the DSL and for C++. `Narrow` is the type that `a` and `b` have.
template <class Narrow>
void on_narrow_integers(const Narrow& a, const Narrow& b, const auto& put) {
  using std::abs;
  put((a + b) / 2);
  put((a & 15) - 8);
  put(abs(a - b));
  put(((a & 255) << 8) | (b & 255));
  put(a * (b & 127) >> 4);
  put(~a >> 1);
  put(-a % 7);
  put(a >> 9);
  put(a < 128);
  put(a == 255);
  put(a > -1);
  put(a - b < 0);
  put(a / 200);

  auto sum = a + b;
  sum += a;
  ++sum;
  const auto copy = sum;
  sum = copy * 3;
  put(sum / 2);

  const auto wrapped = Narrow(a + b);
  put(wrapped / 2);
  sum = wrapped;  // NOLINT(bugprone-signed-char-misuse): it is a number.
  put(sum);
  sum = -1;
  put(sum);
}
constexpr std::size_t narrow_results = 17;
constexpr std::size_t pairs = 64;

IRON_KERNEL_T(narrow_values, (u8, i8, u16, i16), Tensor<T> x, Tensor<i32> out) {
  const auto i = program_id<0>();
  std::size_t k = 0;
  on_narrow_integers(load(x[i]), load(x[i + pairs]),
                     [&](const auto& result) { store(out[i + (pairs * k++)], cast<i32>(result)); });
}

IRON_KERNEL_T(narrow_tiles, (u8, i8, u16, i16), Tensor<T> x, Tensor<i32> out) {
  const View in(x, 2, pairs);
  std::size_t k = 0;
  on_narrow_integers(load(in(0, 0), {1, pairs}), load(in(1, 0), {1, pairs}),
                     [&](const auto& result) {
                       store(View(out, narrow_results, pairs)(k++, 0), cast<i32>(result));
                     });
}

template <DType D>
std::pair<Numbers, Numbers> narrow_inputs_and_results() {
  using Narrow = HostType<D>;
  const Numbers x = tabulate(2 * pairs, [](std::size_t i) {
    using Limits = std::numeric_limits<Narrow>;
    const std::array<Narrow, 3> edges{Limits::min(), Limits::max(), static_cast<Narrow>(255)};
    return i % pairs < 9 ? edges.at(i < pairs ? i % 3 : (i - pairs) / 3)
                         : static_cast<Narrow>(i * 40503);
  });
  Numbers results(narrow_results * pairs);
  for (std::size_t i = 0; i < pairs; ++i) {
    std::size_t k = 0;
    on_narrow_integers(static_cast<Narrow>(x[i]), static_cast<Narrow>(x[i + pairs]),
                       [&](int result) { results.at(i + (pairs * k++)) = result; });
  }
  return {x, results};
}

TEST_P(Conversions, NarrowIntegersComputeAsInt) {
  for (const auto& [dtype, numbers] : {std::pair(u8, narrow_inputs_and_results<u8>()),
                                       {i8, narrow_inputs_and_results<i8>()},
                                       {u16, narrow_inputs_and_results<u16>()},
                                       {i16, narrow_inputs_and_results<i16>()}}) {
    for (const Kernel& kernel :
         {narrow_values::kernel_ir_for(dtype), narrow_tiles::kernel_ir_for(dtype)}) {
      const Buffer out = zeros(narrow_results * pairs, i32);
      run(kernel, Grid::linear(pairs, pairs), {filled(numbers.first, dtype), out});
      EXPECT_EQ(out.values(), numbers.second) << kernel.entry_name();
    }
  }
}

IRON_KERNEL_T(bytes, (u8), Tensor<T> x, Tensor<T> narrow, Tensor<f32> out) {
  const auto a = load(x[0]);
  const auto b = load(x[1]);
  const auto tile = load(View(x, 1, 2)(0, 0), {1, 2});
  auto total = a * 1;
  for ([[maybe_unused]] const auto round : range(0, cast<u32>(b))) total += a;
  const Pack<f32, 10> results{
      cast<f32>(total),
      cast<f32>(max(b - a, -128)),
      cast<f32>(select(a > b, a + b, 0)),
      cast<f32>(simd_shuffle(a + b, 3)),
      cast<f32>(group_sum(a)),
      cast<f32>(tile_sum(tile)),
      cast<f32>(tile_min(transpose(tile - 150))),
      cast<f32>(cast<u8>(a + b)),
      cast<f32>(popcount(~a)),
      cast<f32>(bit_cast<f16>(((cast<u16>(a) >> 4) & 15) | 0x6400) - 1032.0f)};
  IRON_IF(local_id<0>() == 0) {
    store(out[0], results);
    store(narrow[0], a + b);
    store(narrow[1], clamp(a + b, 0, 255));
    store(narrow[((a + b) / 100) - 1], 7);
  }
}

TEST_P(Conversions, AnIntWrapsOnlyWhereItIsStoredOrReinterpreted) {
  const Buffer narrow = zeros(3, u8);
  const Buffer out = zeros(10, f32);
  run(bytes::kernel_ir_for(u8), Grid::linear(32, 32), {filled({200, 100}, u8), narrow, out});
  EXPECT_EQ(out.values(), (Numbers{20200, -100, 300, 300, 6400, 300, -50, 44, 5, 4}));
  EXPECT_EQ(narrow.values(), (Numbers{44, 255, 7}));
}

IRON_KERNEL_T(far_literals, (f16), Tensor<T> x, Tensor<i16> count, Tensor<T> out) {
  const auto large = load(x[0]);
  store(out[0], large / 100000);
  store(out[1], large * 0x1p-30);
  store(out[2], large - 70000);
  store(out[3], select(large < 0, large, -1e9));
  store(out[4], cast<T>(clamp(load(count[0]), 0, 65535)));
}

TEST_P(Conversions, ALiteralKeepsItsValueBesideADtypeThatCannotHoldIt) {
  const Buffer out = zeros(5, f16);
  run(far_literals::kernel_ir_for(f16), Grid::linear(1, 1),
      {filled({50000}, f16), filled({300}, i16), out});
  // 50000 is 49984 in f16.
  EXPECT_EQ(out.values(), (Numbers{0.499755859375, 49984 * 0x1p-30, -20016, -HUGE_VAL, 300}));
}

IRON_KERNEL_T(far_corner, (i64, u64), Tensor<f32> x, Tensor<f32> out, Scalar<T> row) {
  const View in(x, 2, 32);
  store(View(out, 2, 32)(0, 0), load(in(row, 0), {2, 32}, -1));
  store(View(out, 2, 32)(std::uint64_t{1} << 32, 0), Tile<f32>({2, 32}, 9));
}

TEST_P(Conversions, A64BitCornerIsWhereItSays) {
  const Buffer x = filled(tabulate(64, [](std::size_t i) { return i / 32; }), f32);
  const auto first_column = [&](DType dtype, ConstValue row) {
    const Buffer out = zeros(64, f32);
    run(far_corner::kernel_ir_for(dtype), Grid::linear(32, 32), {x, out, row});
    return Numbers{out.values()[0], out.values()[32]};
  };
  EXPECT_EQ(first_column(i64, 1), (Numbers{1, -1}));
  EXPECT_EQ(first_column(i64, -1), (Numbers{-1, 0}));
  EXPECT_EQ(first_column(i64, 1LL << 32), (Numbers{-1, -1}));
  EXPECT_EQ(first_column(i64, -(1LL << 32)), (Numbers{-1, -1}));
  EXPECT_EQ(first_column(u64, (1ULL << 32) - 1), (Numbers{-1, -1}));
}

IRON_KERNEL_T(long_view, (i64), Tensor<f32> x, Tensor<f32> out, Scalar<T> rows) {
  IRON_IF(rows != -1) store(View(out, 1, 32)(0, 0), load(View(x, rows, 32)(1, 0), {1, 32}));
}

IRON_KERNEL_T(wide_view, (i64), Tensor<f32> x, Tensor<T> stride, Tensor<f32> out) {
  store(View(out, 1, 32)(0, 0), load(View(x, 2, 32, load(stride[0]))(1, 0), {1, 32}));
}

TEST_P(Conversions, A64BitSizeOrStridePastTheLimitFails) {
  const Buffer x = filled(counting(64), f32);
  const Buffer out = zeros(32, f32);
  const Grid grid = Grid::linear(32, 32);
  const auto with_rows = [&](std::int64_t rows) {
    run(long_view::kernel_ir_for(i64), grid, {x, out, rows});
  };
  const auto with_stride = [&](double stride, const Buffer& to) {
    run(wide_view::kernel_ir_for(i64), grid, {x, filled({stride}, i64), to});
  };
  with_rows(-1);
  with_rows(2);
  EXPECT_EQ(out.values()[0], 32);
  with_stride(16, out);
  EXPECT_EQ(out.values()[0], 16);
  const std::initializer_list<std::string_view> words{"conversions_test.cpp:", "sizes and strides"};
  EXPECT_TRUE(is_refused([&] { with_rows((1LL << 32) + 2); }, words));
  EXPECT_TRUE(is_refused([&] { with_rows(2 - (1LL << 32)); }, words));
  EXPECT_TRUE(fails(Error::Kind::assertion, [&] { with_stride(0x1p32, out); }, words));
  EXPECT_TRUE(is_refused([&] { with_stride(16, zeros(31, f32)); }, {"would access out[31]"}));
}

}  // namespace
}  // namespace iron::testing
