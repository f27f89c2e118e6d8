#include <algorithm>
#include <bit>
#include <limits>

#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Numerics);

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

IRON_KERNEL_T(edges, (i32), Tensor<T> a, Tensor<T> b, Tensor<T> out) {
  const auto i = program_id<0>();
  const auto x = load(a[i]);
  const auto y = load(b[i]);
  store<6>(out[6 * i], Pack<T, 6>{x + y, x / y, x % y, x << y, x >> y, abs(x)});
}

TEST_P(Numerics, IntegersWrapMaskShiftsAndDivideByZero) {
  constexpr double low = -2147483648.0;
  const Buffer out = zeros(24, i32);
  run(edges::kernel_ir_for(i32), Grid::linear(4, 4),
      {filled({2147483647, low, 7, -7}, i32), filled({1, -1, 0, 33}, i32), out});
  EXPECT_EQ(out.values(), (Numbers{low,        2147483647, 0,  -2,  1073741823, 2147483647,  //
                                   2147483647, low,        0,  0,   -1,         low,         //
                                   7,          0,          7,  7,   7,          7,           //
                                   26,         0,          -7, -14, -4,         7}));
}

IRON_KERNEL_T(splice, (u32), Tensor<T> words) {
  const auto kept = load(words[program_id<0>()]) & 0xFF0;
  store(words[program_id<0>()], (kept | 0x4B000011) + (kept << 12));
}

TEST_P(Numerics, AMaskAndThenASetKeepTheirOrder) {
  const Buffer words = filled({0, 0xFFFFFFFF, 0x12345628}, u32);
  run(splice::kernel_ir_for(u32), Grid::linear(3, 3), {words});
  EXPECT_EQ(words.values(), (Numbers{0x4B000011, 0x4BFF0FF1, 0x4B620631}));
}

IRON_KERNEL_TU(convert, (f32, f16, bf16, i32, u64, boolean),
               (f32, f16, bf16, i8, u16, i32, u32, i64, u64, boolean), Tensor<T> in,
               Tensor<U> out) {
  const auto i = program_id<0>();
  store(out[i], cast<U>(load(in[i])));
}

TEST_P(Numerics, FloatsBecomeIntegersByTruncatingAndSaturating) {
  const Buffer in = filled({nan, inf, -inf, -1.9, 1.9, 300, -300, 3e9}, f32);
  const auto as = [&](DType to) {
    const Buffer out = zeros(8, to);
    run(convert::kernel_ir_for(f32, to), Grid::linear(8, 8), {in, out});
    return out.values();
  };
  EXPECT_EQ(as(i8), (Numbers{0, 127, -128, -1, 1, 127, -128, 127}));
  EXPECT_EQ(as(u16), (Numbers{0, 65535, 0, 0, 1, 300, 0, 65535}));
  EXPECT_EQ(as(i32), (Numbers{0, 0x1p31 - 1, -0x1p31, -1, 1, 300, -300, 0x1p31 - 1}));
  EXPECT_EQ(as(u32), (Numbers{0, 0x1p32 - 1, 0, 0, 1, 300, 0, 3e9}));
  EXPECT_EQ(as(i64), (Numbers{0, 0x1p63, -0x1p63, -1, 1, 300, -300, 3e9}));
  EXPECT_EQ(as(u64), (Numbers{0, 0x1p64, 0, 0, 1, 300, 0, 3e9}));
  EXPECT_EQ(as(boolean), Numbers(8, 1));
}

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

TEST_P(Numerics, EveryHalfWidensExactlyAndEveryMidpointRoundsToEven) {
  std::vector<std::uint16_t> patterns(1 << 16);
  for (std::size_t i = 0; i < patterns.size(); ++i) patterns[i] = static_cast<std::uint16_t>(i);
  for (const DType half : {f16, bf16}) {
    const Buffer all = zeros(patterns.size(), half);
    all.write(std::as_bytes(std::span(patterns)));
    const Buffer wide = zeros(all.size(), f32);
    run(convert::kernel_ir_for(half, f32), Grid::linear(all.size(), 256), {all, wide});
    const Numbers values = all.values();
    EXPECT_TRUE(std::ranges::equal(wide.values(), values, same));

    Numbers tricky{65519.996, 65520, -1e38, 3.4e38, nan, inf};
    for (std::size_t i = 1; i < values.size(); ++i) {
      const auto middle = static_cast<float>((values[i - 1] + values[i]) / 2);
      tricky.insert(tricky.end(),
                    {std::nextafter(middle, -infinity), middle, std::nextafter(middle, infinity)});
    }
    const Buffer in = filled(tricky, f32);
    const Buffer narrow = zeros(in.size(), half);
    run(convert::kernel_ir_for(f32, half), Grid::threads(in.size(), 256), {in, narrow});
    EXPECT_TRUE(std::ranges::equal(narrow.values(), filled(in.values(), half).values(), same));
  }
}

TEST_P(Numerics, BooleansAndWideIntegersConvert) {
  const Buffer out = zeros(2, f32);
  run(convert::kernel_ir_for(boolean, f32), Grid::linear(2, 2), {filled({1, 0}, boolean), out});
  EXPECT_EQ(out.values(), (Numbers{1, 0}));
  run(convert::kernel_ir_for(u64, f32), Grid::linear(2, 2),
      {filled({0x1p63 + 0x1p40, 5}, u64), out});
  EXPECT_EQ(out.values(), (Numbers{0x1p63 + 0x1p40, 5}));
}

IRON_KERNEL_T(extremes, (f32), Tensor<T> a, Tensor<T> b, Tensor<T> out) {
  const auto i = program_id<0>();
  store<2>(out[2 * i], Pack<T, 2>{min(load(a[i]), load(b[i])), max(load(a[i]), load(b[i]))});
}

TEST_P(Numerics, MinAndMaxIgnoreNanAndOrderZeros) {
  const Buffer out = zeros(10, f32);
  run(extremes::kernel_ir_for(f32), Grid::linear(5, 5),
      {filled({nan, 2, -0.0, 0.0, nan}, f32), filled({1, nan, 0.0, -0.0, nan}, f32), out});
  EXPECT_TRUE(
      std::ranges::equal(out.values(), Numbers{1, 1, 2, 2, -0.0, 0.0, -0.0, 0.0, nan, nan}, same));
}

// AVX-512's instruction for these ignores only a quiet one.
TEST_P(Numerics, MinAndMaxIgnoreASignallingNanOnACpu) {
  if (!is_on("cpu")) GTEST_SKIP() << "other devices have their own instructions";
  const Buffer a = zeros(2, f32);
  const Buffer b = zeros(2, f32);
  const std::array<std::uint32_t, 3> bits{0x7F800001, 0x40000000, 0xFFA00000};
  a.write(std::as_bytes(std::span(bits).first(2)));
  b.write(std::as_bytes(std::span(bits).last(2)));
  const Buffer out = zeros(4, f32);
  run(extremes::kernel_ir_for(f32), Grid::linear(2, 2), {a, b, out});
  EXPECT_EQ(out.values(), Numbers(4, 2));
}

IRON_KERNEL_T(product_error, (f32), Tensor<T> x, Tensor<T> out) {
  const auto i = program_id<0>();
  store<2>(out[2 * i], Pack<T, 2>{(load(x[i]) * load(x[i])) - 1, fma(load(x[i]), load(x[i]), -1)});
}

TEST_P(Numerics, OnlyFmaIsFused) {
  const Buffer out = zeros(2, f32);
  run(product_error::kernel_ir_for(f32), Grid::linear(1, 1), {filled({1 + 0x1p-13}, f32), out});
  EXPECT_EQ(out.values(), (Numbers{0x1p-12, 0x1p-12 + 0x1p-26}));
}

IRON_KERNEL_T(fast_decay, (f32), Tensor<T> x, Tensor<T> out) {
  fast_math();
  const auto v = load(x[program_id<0>()]);
  store(out[program_id<0>()], (exp(-v) * rsqrt(v)) + v);
}

TEST_P(Numerics, FastMathStaysClose) {
  const Buffer out = zeros(1, f32);
  run(fast_decay::kernel_ir_for(f32), Grid::linear(1, 1), {filled({2}, f32), out});
  EXPECT_NEAR(out.values()[0], (std::exp(-2.0) / std::sqrt(2.0)) + 2, 1e-5);
}

struct Function {
  const char* name;
  Value<f32> (*traced)(const Value<f32>&);
  double (*exact)(double);
  double ulps;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a function's name.
#define FUNCTION(name, ulps, ...)                                                  \
  Function {                                                                       \
    #name, [](const Value<f32>& x) { return name(x __VA_OPT__(, ) __VA_ARGS__); }, \
        [](double x) { return std::name(x __VA_OPT__(, ) __VA_ARGS__); }, ulps     \
  }

const std::array functions{FUNCTION(sqrt, 0.5),      FUNCTION(floor, 0),
                           FUNCTION(ceil, 0),        FUNCTION(trunc, 0),
                           FUNCTION(rint, 0),        FUNCTION(round, 0),
                           FUNCTION(fmod, 0, 1.25),  FUNCTION(copysign, 0, -1.0),
                           FUNCTION(exp, 2),         FUNCTION(exp2, 4),
                           FUNCTION(expm1, 4),       FUNCTION(log, 4),
                           FUNCTION(log2, 4),        FUNCTION(log10, 4),
                           FUNCTION(log1p, 4),       FUNCTION(sin, 4),
                           FUNCTION(cos, 4),         FUNCTION(tan, 4),
                           FUNCTION(asin, 4),        FUNCTION(acos, 4),
                           FUNCTION(atan, 4),        FUNCTION(sinh, 4),
                           FUNCTION(cosh, 4),        FUNCTION(tanh, 4),
                           FUNCTION(erf, 4),         FUNCTION(pow, 4, 1.5),
                           FUNCTION(atan2, 4, -0.75)};

IRON_KERNEL_T(maths, (f32), Tensor<T> in, Tensor<T> out, Scalar<u32> n) {
  const auto x = load(in[program_id<0>()]);
  for (std::size_t k = 0; k < functions.size(); ++k)
    store(out[(n * k) + program_id<0>()], functions.at(k).traced(x));
}

TEST_P(Numerics, FunctionsAreWithinTheirStatedError) {
  Numbers points{0.0,     -0.0,  inf,   -inf,  nan,   0.5,    1.5,    2.5,  -2.5, 0.49999997,
                 8388609, 1e-40, 88.72, 88.73, -87.4, -103.9, -104.5, 1e30, -1e30};
  for (int i = -2000; i < 2000; ++i) points.push_back(std::sinh(i * 0.00271));
  const Buffer in = filled(points, f32);
  const Buffer out = zeros(in.size() * functions.size(), f32);
  run(maths::kernel_ir_for(f32), Grid::threads(in.size(), 128), {in, out, in.size()});
  points = in.values();
  const Numbers results = out.values();
  for (std::size_t at = 0; at < results.size(); ++at) {
    const Function& function = functions.at(at / points.size());
    const double x = points[at % points.size()];
    const double exact = function.exact(x);
    if (same(results[at], static_cast<float>(exact))) continue;
    const double ulp = std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
    ASSERT_LE(std::abs(results[at] - exact), function.ulps * ulp)
        << function.name << "(" << x << ") is " << results[at];
  }
}

IRON_KERNEL_T(swap_halves, (u32), Tensor<T> words, Tensor<f16> halves) {
  const auto i = program_id<0>();
  const auto [low, high] = bit_cast<f16>(load(words[i]));
  store<2>(halves[2 * i], Pack<f16, 2>{low, high});
  store(words[i], bit_cast<u32>(Pack<f16, 2>{high, low}));
}

TEST_P(Numerics, BitCastSplitsAndJoinsWithoutTouchingPayloads) {
  const Buffer words = filled({0xC0003C00, 0x7C017C02}, u32);  // The second is two signalling NaNs.
  const Buffer halves = zeros(4, f16);
  run(swap_halves::kernel_ir_for(u32), Grid::linear(2, 2), {words, halves});
  EXPECT_EQ(words.values(), (Numbers{0x3C00C000, 0x7C027C01}));
  EXPECT_TRUE(std::ranges::equal(halves.values(), Numbers{1, -2, nan, nan}, same));
}

}  // namespace
}  // namespace iron::testing
