// Statistics. The expected values are NumPy 1.24's, and its intervals are of 200,000 resamples.
#include <iron/measure/crossover.h>
#include <iron/measure/generator.h>
#include <iron/measure/stats.h>

#include <cmath>
#include <limits>

#include "tests/support/expect.h"

namespace iron::testing {
namespace {

using namespace stats;
using Samples = std::vector<double>;

const Samples baseline{101.2, 99.8,  100.5, 103.1, 98.7,  100.1, 140.3, 99.5,  100.9, 101.7,
                       97.9,  102.4, 100.3, 99.1,  109.0, 100.7, 98.2,  101.1, 99.9,  102.8};
const Samples candidate{106.0, 104.1, 106.2, 107.9, 104.5, 104.6, 108.8, 105.7, 105.1, 107.5,
                        103.2, 106.3, 131.0, 104.9, 113.1, 106.8, 102.6, 105.8, 105.5, 108.1};

TEST(Stats, TheSummaryIsNumPys) {
  const Summary s = summarize(baseline);
  EXPECT_EQ(std::tie(s.count, s.min, s.max), std::tuple(20U, 97.9, 140.3));
  for (const auto& [got, want] : {std::pair(s.mean, 102.86),
                                  {s.median, 100.6},
                                  {s.mad, 1.1},
                                  {s.q1, 99.725},
                                  {s.q3, 101.875},
                                  {s.iqr, 2.15},
                                  {s.stddev, 8.89479623151}})
    EXPECT_NEAR(got, want, 1e-9);
  EXPECT_EQ(summarize({9, 1, 2}).median, 2);
  EXPECT_EQ(summarize({4}).q3, 4);
}

TEST(Stats, TheEffectAndIntervalsAreNumPys) {
  const Bootstrap bootstrap{7, 20'000, 95};
  const PairedComparison result = compare_paired(baseline, candidate, 1, bootstrap);
  EXPECT_NEAR(result.effect, 0.0501988071571, 1e-12);
  EXPECT_NEAR(result.effect_interval.low, 0.04415, 2e-4);
  EXPECT_NEAR(result.effect_interval.high, 0.05727, 2e-4);
  EXPECT_EQ(result.speedup_interval.low, 1 / (1 + result.effect_interval.high));
  EXPECT_EQ(result.verdict, Verdict::slower);
  EXPECT_TRUE(is_faster(compare_paired(candidate, baseline, 1)));
  const Interval median = bootstrap_median(baseline, bootstrap);
  EXPECT_NEAR(median.low, 99.85, 0.06);
  EXPECT_NEAR(median.high, 101.45, 0.06);
}

TEST(Stats, TheSeedDecidesTheInterval) {
  const auto low = [](std::uint64_t seed) {
    return compare_paired(baseline, candidate, 1, {seed, 100}).effect_interval.low;
  };
  EXPECT_EQ(low(1), low(1));
  EXPECT_NE(low(1), low(2));
}

TEST(Stats, IntervalsCoverATrueEffectAsOftenAsTheyClaim) {
  constexpr std::uint64_t trials = 400;
  double covered = 0;
  for (std::uint64_t trial = 0; trial < trials; ++trial) {
    // Each time has skewed noise of its own, and a pair shares some more.
    const measure::GenerationContext random{trial, "", "", {}};
    std::uint64_t draws = 0;
    const auto noise = [&] { return -std::log(1 - random.uniform(draws++)); };
    Samples before;
    Samples after;
    for (int pair = 0; pair < 40; ++pair) {
      const double shared = 100 + noise();
      before.push_back(shared + noise());
      after.push_back(shared + 5 + noise());
    }
    // The median of a sum of two unit exponentials is 1.678.
    if (compare_paired(before, after, 1, {trial, 400, 95}).effect_interval.contains(5 / 101.678))
      ++covered;
  }
  EXPECT_NEAR(covered / trials, 0.95, 0.025);
}

TEST(Stats, AVerdictTakesTheWholeInterval) {
  EXPECT_EQ(verdict_of({-0.3, -0.011}, 1), Verdict::faster);
  EXPECT_EQ(verdict_of({0.011, 0.3}, 1), Verdict::slower);
  EXPECT_EQ(verdict_of({-0.01, 0.01}, 1), Verdict::equivalent);
  EXPECT_EQ(verdict_of({-0.3, -0.009}, 1), Verdict::inconclusive);
  EXPECT_EQ(verdict_of({0.005, 0.011}, 1), Verdict::inconclusive);
  EXPECT_EQ(compare_paired(Samples(7, 1), Samples(7, 2), 1).verdict, Verdict::inconclusive);
  EXPECT_EQ(compare_paired(Samples(8, 1), Samples(8, 2), 1).verdict, Verdict::slower);
}

TEST(Stats, NoVerdictContradictsTheMedians) {
  // Nine pairs in ten gain a tenth, and the rest lose enough to lift the median from 100 to 900.
  Samples before;
  Samples after;
  for (int pair = 0; pair < 200; ++pair) {
    before.push_back(pair < 110 ? 100 : 1000);
    after.push_back(pair < 20 ? 2000 : 0.9 * before.back());
  }
  const PairedComparison result = compare_paired(before, after, 1);
  EXPECT_GT(result.speedup, 1);
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
  EXPECT_TRUE(result.effect_interval.contains(8));

  // Nor are they equivalent for most pairs being equal.
  for (std::size_t pair = 20; pair < 200; ++pair) after[pair] = before[pair];
  EXPECT_EQ(compare_paired(before, after, 1).verdict, Verdict::inconclusive);
}

TEST(Stats, OutlierViewsKeepTheOrder) {
  const Samples samples{12, 30, 10, 11, 17, 10, 14, 11, 10};
  EXPECT_EQ(filter_outliers(samples, OutlierPolicy::report), samples);
  EXPECT_EQ(filter_outliers(samples, OutlierPolicy::tukey),
            (Samples{12, 10, 11, 17, 10, 14, 11, 10}));
  EXPECT_EQ(filter_outliers(samples, OutlierPolicy::mad), (Samples{12, 10, 11, 10, 14, 11, 10}));
}

TEST(Stats, BadInputIsAnErrorAndNeverAnInterval) {
  const Samples good{1, 2};
  const auto refusal = [&](const Samples& other, double threshold, Bootstrap bootstrap,
                           std::string_view part) {
    return is_refused([&] { compare_paired(good, other, threshold, bootstrap); }, {part});
  };
  EXPECT_TRUE(is_refused([] { summarize({}); }, {"no samples"}));
  EXPECT_TRUE(refusal({1}, 1, {}, "not pairs"));
  EXPECT_TRUE(refusal({1, std::numeric_limits<double>::quiet_NaN()}, 1, {}, "sample 1 is nan"));
  EXPECT_TRUE(refusal({1, 0}, 1, {}, "positive"));
  EXPECT_TRUE(refusal(good, -1, {}, "threshold"));
  EXPECT_TRUE(refusal(good, 1, {.resamples = 0}, "resamples"));
  EXPECT_TRUE(refusal(good, 1, {.confidence = 100}, "confidence"));
}

TEST(Crossover, TiesWidenTheBracketAndTwoChangesAreNoCrossover) {
  using events::Trend;
  const auto found = [](const std::vector<std::string>& winners) {
    const events::Crossover result = measure::crossover_from_labels({1, 2, 4, 8}, winners);
    return std::tuple(result.trend, result.low.value_or(0), result.high.value_or(0));
  };
  EXPECT_EQ(found({"a", "a", "b", "b"}), std::tuple(Trend::crossover, 2U, 4U));
  EXPECT_EQ(found({"a", "", "", "b"}), std::tuple(Trend::crossover, 1U, 8U));
  EXPECT_EQ(found({"", "a", "", "a"}), std::tuple(Trend::none, 0U, 0U));
  EXPECT_EQ(found({"a", "b", "", "a"}), std::tuple(Trend::non_monotonic, 0U, 0U));
  EXPECT_TRUE(is_refused([&] { found({"a"}); }, {"4 sizes", "1 winner"}));
  EXPECT_TRUE(is_refused([] { measure::geometric_scales(0, 8); }, {"from 0"}));
}

TEST(Crossover, ACandidateThatIsEverWrongNeverWins) {
  std::vector<events::Comparison> comparisons;
  for (const Verdict verdict : {Verdict::slower, Verdict::faster, Verdict::wrong}) {
    events::Comparison& comparison = comparisons.emplace_back();
    comparison.baseline = "a";
    comparison.candidate = "b";
    comparison.verdict = verdict;
  }
  EXPECT_EQ(measure::crossover_from_comparisons({1, 2, 3}, comparisons).winners,
            (std::vector<std::string>{"a", "", ""}));
}

}  // namespace
}  // namespace iron::testing
