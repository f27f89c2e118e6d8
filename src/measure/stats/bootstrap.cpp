#include <iron/measure/stats.h>

#include <algorithm>
#include <numeric>

#include "measure/stats/checks.h"
#include "measure/stats/widen.h"
#include "support/hash.h"

namespace iron::stats {
namespace {

// How many times a resample holds each sample.
using Weights = std::vector<std::uint32_t>;

// Sorts once, so that the median of each resample is one scan.
class Ranked {
 public:
  explicit Ranked(std::span<const double> samples) : samples_(samples), order_(samples.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](std::size_t i) { return samples[i]; });
  }

  double median(const Weights& weights) const {
    std::size_t next = 0;
    std::size_t passed = 0;
    const auto at_rank = [&](std::size_t rank) {
      while (passed <= rank) passed += weights[order_[next++]];
      return samples_[order_[next - 1]];
    };
    const double lower = at_rank((order_.size() - 1) / 2);
    return std::midpoint(lower, at_rank(order_.size() / 2));
  }

 private:
  std::span<const double> samples_;
  std::vector<std::size_t> order_;
};

void check_confidence(double confidence) {
  if (std::isnan(confidence) || confidence <= 0 || confidence >= 100)
    throw usage_error("a confidence lies between 0 and 100 percent, and is not {}", confidence);
}

template <class Statistic>
Interval percentile_interval(std::size_t count, const Bootstrap& bootstrap,
                             const Statistic& statistic) {
  check_confidence(bootstrap.confidence);
  if (bootstrap.resamples < 2)
    throw usage_error("a bootstrap needs at least 2 resamples, and not {}", bootstrap.resamples);
  std::vector<double> estimates(bootstrap.resamples);
  Weights weights(count);
  std::uint64_t draws = 0;
  for (double& estimate : estimates) {
    std::ranges::fill(weights, 0);
    for (std::size_t i = 0; i < count; ++i)
      ++weights[((random_at(bootstrap.seed, draws++) >> 32) * count) >> 32];
    estimate = statistic(weights);
  }
  std::ranges::sort(estimates);
  const double tail = (100 - bootstrap.confidence) / 200;
  return {quantile(estimates, tail), quantile(estimates, 1 - tail)};
}

void check_times(std::span<const double> times) {
  const double least = std::ranges::min(times);
  if (least <= 0) throw usage_error("times are positive, and one of these is {}", least);
}

}  // namespace

std::vector<double> paired_deltas(std::span<const double> baseline,
                                  std::span<const double> candidate) {
  if (baseline.size() != candidate.size()) {
    throw usage_error("the baseline has {} and the candidate {}, so they are not pairs",
                      counted(baseline.size(), "sample"), candidate.size());
  }
  check_samples(baseline);
  check_samples(candidate);
  std::vector<double> deltas(baseline.size());
  std::ranges::transform(candidate, baseline, deltas.begin(), std::minus());
  return deltas;
}

Interval bootstrap_median(std::span<const double> samples, const Bootstrap& bootstrap) {
  check_samples(samples);
  const Ranked ranked(samples);
  return percentile_interval(samples.size(), bootstrap,
                             [&](const Weights& weights) { return ranked.median(weights); });
}

std::size_t least_samples(double confidence) {
  check_confidence(confidence);
  // All n fall on one side of the median with probability 2 / 2^n.
  return static_cast<std::size_t>(std::ceil(std::log2(200 / (100 - confidence))));
}

Verdict verdict_of(Interval effect, double threshold) {
  if (!std::isfinite(threshold) || threshold < 0)
    throw usage_error("a threshold is finite and not negative, and this one is {}", threshold);
  const double bound = threshold / 100;
  if (effect.high < -bound) return Verdict::faster;
  if (effect.low > bound) return Verdict::slower;
  return effect.low >= -bound && effect.high <= bound ? Verdict::equivalent : Verdict::inconclusive;
}

void widen_to_hold(PairedComparison& comparison, double baseline_time, double candidate_time,
                   double threshold, double confidence) {
  const double shown = (candidate_time - baseline_time) / baseline_time;
  Interval& effect = comparison.effect_interval;
  effect = {std::min(effect.low, shown), std::max(effect.high, shown)};
  comparison.speedup_interval = {1 / (1 + effect.high), 1 / (1 + effect.low)};
  comparison.verdict = verdict_of(effect, threshold);
  if (comparison.pairs < least_samples(confidence)) comparison.verdict = Verdict::inconclusive;
}

PairedComparison compare_paired(std::span<const double> baseline, std::span<const double> candidate,
                                double threshold, const Bootstrap& bootstrap) {
  const std::vector<double> deltas = paired_deltas(baseline, candidate);
  check_times(baseline);
  check_times(candidate);
  const Ranked ranked_deltas(deltas);
  const Ranked ranked_baseline(baseline);
  // Each delta exceeds minus its baseline, so this exceeds -1 and a speed-up is always positive.
  const auto effect = [&](const Weights& weights) {
    return ranked_deltas.median(weights) / ranked_baseline.median(weights);
  };

  PairedComparison result;
  result.pairs = deltas.size();
  const Weights all(result.pairs, 1);
  result.effect = effect(all);
  result.effect_interval = percentile_interval(result.pairs, bootstrap, effect);
  result.speedup = 1 / (1 + result.effect);
  widen_to_hold(result, ranked_baseline.median(all), Ranked(candidate).median(all), threshold,
                bootstrap.confidence);
  return result;
}

}  // namespace iron::stats
