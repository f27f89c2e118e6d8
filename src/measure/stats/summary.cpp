#include <iron/measure/stats.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>

#include "measure/stats/checks.h"

namespace iron::stats {

double quantile(std::span<const double> sorted, double fraction) {
  if (sorted.empty()) throw usage_error("there are no samples to take a quantile of");
  if (std::isnan(fraction) || fraction < 0 || fraction > 1)
    throw usage_error("a quantile is from 0 to 1, and not {}", fraction);
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

Summary summarize(std::vector<double> samples) {
  check_samples(samples);
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  Summary summary{.count = samples.size(),
                  .min = samples.front(),
                  .max = samples.back(),
                  .mean = std::reduce(samples.begin(), samples.end()) / count,
                  .median = quantile(samples, 0.5),
                  .q1 = quantile(samples, 0.25),
                  .q3 = quantile(samples, 0.75)};
  summary.iqr = summary.q3 - summary.q1;

  double squares = 0;
  for (double& sample : samples) {
    squares += (sample - summary.mean) * (sample - summary.mean);
    sample = std::abs(sample - summary.median);
  }
  summary.stddev = std::sqrt(squares / count);
  std::ranges::sort(samples);
  summary.mad = quantile(samples, 0.5);
  return summary;
}

Interval outlier_fences(std::span<const double> samples, OutlierPolicy policy) {
  check_samples(samples);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (policy == OutlierPolicy::report) return {-infinity, infinity};
  const Summary summary = summarize({samples.begin(), samples.end()});
  if (policy == OutlierPolicy::tukey)
    return {summary.q1 - 1.5 * summary.iqr, summary.q3 + 1.5 * summary.iqr};
  const double reach = 3 * 1.4826 * summary.mad;
  return {summary.median - reach, summary.median + reach};
}

std::vector<double> filter_outliers(std::span<const double> samples, OutlierPolicy policy) {
  const Interval fences = outlier_fences(samples, policy);
  std::vector<double> kept;
  std::ranges::copy_if(samples, std::back_inserter(kept),
                       [&](double sample) { return fences.contains(sample); });
  return kept;
}

}  // namespace iron::stats
