#include <cmath>
#include <limits>

#include "measure/timing/compare.h"
#include "support/numbers.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using measure::Tolerance;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

measure::Comparison compared(const std::vector<double>& got, const std::vector<double>& want,
                             DType dtype, const Tolerance& tolerance) {
  const auto a = encode_values(got, dtype);
  const auto b = encode_values(want, dtype);
  return measure::compare(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)), dtype,
                          tolerance);
}

TEST(Compare, TheBoundIsRelativeAboveTheScaleAndAbsoluteBelow) {
  EXPECT_EQ(compared({1009, 0.009}, {1000, 0}, f32, {0.01}).differing, 0U);
  EXPECT_EQ(compared({1011, 0.011}, {1000, 0}, f32, {0.01}).differing, 2U);
  EXPECT_EQ(compared({0, 0, inf}, {1e-6, 2e-6, inf}, f32, {0.01}).differing, 2U);
  EXPECT_EQ(compared({10.6, 0.4}, {10, 0}, f32, {0.02, 0.5}).differing, 0U);
  EXPECT_EQ(compared({10.8, 0.6}, {10, 0}, f32, {0.02, 0.5}).differing, 2U);
}

TEST(Compare, HalvesMayBeOneStepOffUnlessTheToleranceIsZero) {
  EXPECT_EQ(compared({2050, 2047}, {2048, 2048}, f16, {1e-9}).differing, 0U);
  EXPECT_EQ(compared({2052, 2046, inf}, {2048, 2048, 65504}, f16, {1e-9}).differing, 3U);
  EXPECT_EQ(compared({2050, -0.0}, {2048, 0}, f16, {0}).differing, 1U);
}

TEST(Compare, IntegersAndNonFiniteValuesMatchOnlyThemselves) {
  EXPECT_EQ(compared({1001}, {1000}, i32, {0.5}).differing, 1U);
  EXPECT_EQ(compared({nan, inf}, {-nan, inf}, f32, {0}).differing, 0U);
  EXPECT_EQ(compared({nan, 1, -inf, 3e38}, {1, nan, inf, inf}, f32, {1e9}).differing, 4U);
  const std::array<std::uint64_t, 2> neighbours{1ULL << 60, (1ULL << 60) + 1};
  const auto bytes = std::as_bytes(std::span(neighbours));
  EXPECT_EQ(measure::compare(bytes.first(8), bytes.last(8), u64, {1}).differing, 1U);
}

TEST(Compare, TheWorstElementIsTheFurthestPastItsOwnBound) {
  const auto found = compared({1020, 1.5, 2}, {1000, 1, 2}, f32, {0.01});
  EXPECT_EQ(found.worst, 1U);
  EXPECT_EQ(found.max_error, 20);
}

TEST(Compare, ALongBufferIsJudgedAsAWhole) {
  const std::vector<double> want(400'001, 1);
  std::vector<double> got = want;
  got[5] = 2;
  got[131'072] = 9;
  got.back() = 3;
  const measure::Comparison found = compared(got, want, bf16, {0.01});
  EXPECT_EQ(std::tuple(found.differing, found.worst, found.max_error), std::tuple(3U, 131'072U, 8));
}

TEST(Compare, PoisonNeverPassesForWhatIsWanted) {
  for (const auto& [dtype, values] : {std::pair<DType, std::vector<double>>(f16, {nan, 0, inf}),
                                      {i8, {-1, 0, 90}},
                                      {boolean, {1, 0, 1}}}) {
    const auto want = encode_values(values, dtype);
    auto got = want;
    measure::poison(std::as_writable_bytes(std::span(got)), dtype);
    EXPECT_EQ(measure::compare(std::as_bytes(std::span(got)), std::as_bytes(std::span(want)), dtype,
                               {1e9})
                  .differing,
              3U);
  }
}

}  // namespace
}  // namespace iron::testing
