// From the finalists' times to one choice, or to one for each side of a crossover.
#pragma once

#include <iron/tune/tuner.h>

namespace iron::tune {

/// Paired times in one case. Finalist 0 is its baseline, and one that cannot run there has none.
struct PairedTimes {
  std::uint64_t scale = 0;
  std::vector<std::vector<double>> times;
  std::vector<double> secondary;
};

/// Some cases of neighbouring scales, and the finalist that they share
struct ScaleRange {
  std::vector<std::size_t> cases;
  std::size_t finalist = 0;
};

/// `ids` names each finalist but the baseline, whose own is ""
std::vector<ScaleRange> split_at_crossovers(std::span<const PairedTimes> timings,
                                            std::span<const std::string> ids,
                                            const Options& options);

stats::PairedComparison compare_times(std::span<const double> baseline,
                                      std::span<const double> candidate, const Options& options);

}  // namespace iron::tune
