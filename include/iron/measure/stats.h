// Summaries and paired comparisons. Each function throws an `Error` for input that has no honest
// answer: no samples, unequal lengths, or a number that is not finite.
#pragma once

#include <iron/detail/api.h>
#include <iron/measure/records.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace iron::stats {

using events::Verdict;

/// Where samples lie, and how widely. Quartiles interpolate linearly.
struct Summary {
  std::size_t count = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double median = 0;
  double mad = 0;  ///< The median absolute deviation, unscaled
  double q1 = 0;
  double q3 = 0;
  double iqr = 0;
  double stddev = 0;  ///< Of the population
};

IRON_API Summary summarize(std::vector<double> samples);

/// Return the value that `fraction` of some sorted samples lie below
IRON_API double quantile(std::span<const double> sorted, double fraction);

/// Which samples a derived view leaves out
enum class OutlierPolicy : std::uint8_t {
  report,  ///< None
  tukey,   ///< Those more than 1.5 interquartile ranges outside the quartiles
  mad,     ///< Those more than 3 deviations from the median, taking one as 1.4826 MADs
};

/// A closed range
struct Interval {
  double low = 0;
  double high = 0;

  bool contains(double value) const { return low <= value && value <= high; }
};

/// Return the range that a policy keeps
IRON_API Interval outlier_fences(std::span<const double> samples, OutlierPolicy policy);

/// Return a copy of the samples within those fences, in order
IRON_API std::vector<double> filter_outliers(std::span<const double> samples, OutlierPolicy policy);

/// Return `candidate[i] - baseline[i]` for each pair
IRON_API std::vector<double> paired_deltas(std::span<const double> baseline,
                                           std::span<const double> candidate);

/// The settings of a percentile bootstrap. The same ones always give the same interval.
struct Bootstrap {
  std::uint64_t seed = 0;
  std::uint64_t resamples = 2000;
  double confidence = 99;  ///< Percent
};

/// Return an interval for the median
IRON_API Interval bootstrap_median(std::span<const double> samples, const Bootstrap& bootstrap);

/// Return the fewest samples whose whole range holds their true median with this confidence
IRON_API std::size_t least_samples(double confidence);

/// A candidate's times against the baseline's
struct PairedComparison {
  std::size_t pairs = 0;
  double effect = 0;  ///< The median difference over the baseline's median: 0.1 is 10% slower.
  Interval effect_interval;
  double speedup = 1;  ///< `1 / (1 + effect)`
  Interval speedup_interval;
  Verdict verdict = Verdict::inconclusive;
};

/// Return what a whole interval for the effect shows, given a threshold in percent
IRON_API Verdict verdict_of(Interval effect, double threshold);

/// Compare positive times whose i-th values come from the same block. Pairs are resampled whole.
///
/// The interval is widened to hold the ratio of the two medians, so that no verdict contradicts
/// them. With fewer than `least_samples` pairs the verdict is `inconclusive`.
IRON_API PairedComparison compare_paired(std::span<const double> baseline,
                                         std::span<const double> candidate, double threshold,
                                         const Bootstrap& bootstrap = {});

/// Whether the whole interval shows the candidate to be faster
inline bool is_faster(const PairedComparison& result) { return result.verdict == Verdict::faster; }

}  // namespace iron::stats
