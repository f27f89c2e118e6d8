#include "measure/search/crossovers.h"

#include <iron/measure/crossover.h>
#include <iron/tune/score.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace iron::tune {
namespace {

using Cases = std::span<const std::size_t>;

class Divider {
 public:
  Divider(std::span<const PairedTimes> timings, std::span<const std::string> ids,
          const Options& options)
      : heats_(timings), ids_(ids), options_(&options) {}

  // The cases are in order of scale.
  void divide(Cases cases, std::vector<ScaleRange>& ranges) const {
    const std::size_t cut = crossover_in(cases);
    if (cut == 0) return ranges.push_back({{cases.begin(), cases.end()}, best_in(cases)});
    divide(cases.first(cut), ranges);
    divide(cases.subspan(cut), ranges);
  }

 private:
  // One that cannot run loses to one that can.
  bool beats(std::size_t finalist, std::size_t other, std::size_t which) const {
    const auto& times = heats_[which].times;
    if (times[finalist].empty() || times[other].empty()) return !times[finalist].empty();
    return stats::is_faster(compare_times(times[other], times[finalist], *options_));
  }

  // Whatever it gains elsewhere, none may lose to a baseline.
  std::size_t best_in(Cases cases) const {
    std::vector<Score> scores;
    for (std::size_t finalist = 1; finalist < ids_.size(); ++finalist) {
      const auto loses = [&](std::size_t which) { return beats(0, finalist, which); };
      if (std::ranges::any_of(cases, loses)) continue;
      Score& score = scores.emplace_back(Score{ids_[finalist], 1, 0});
      for (const std::size_t which : cases) {
        const PairedTimes& timing = heats_[which];
        score.primary *=
            std::pow(score_samples(score.id, timing.times[0], timing.times[finalist]).primary,
                     1 / static_cast<double>(cases.size()));
        score.secondary += timing.secondary[finalist];
      }
      if (score.primary >= 1) scores.pop_back();
    }
    const auto best = select_best(scores, options_->threshold);
    return best ? static_cast<std::size_t>(std::ranges::find(ids_, best->id) - ids_.begin()) : 0;
  }

  // Returns how many cases lie below a crossover between the best at each end, or 0.
  std::size_t crossover_in(Cases cases) const {
    measure::ScaleDomain scales;
    std::vector<Cases> steps;
    for (Cases rest = cases; !rest.empty(); rest = rest.subspan(steps.back().size())) {
      scales.push_back(heats_[rest[0]].scale);
      steps.push_back(rest.first(static_cast<std::size_t>(std::ranges::count_if(
          rest, [&](std::size_t which) { return heats_[which].scale == scales.back(); }))));
    }
    const std::size_t low = best_in(steps.front());
    const std::size_t high = best_in(steps.back());
    if (low == high) return 0;
    std::vector<std::string> labels;
    for (const Cases step : steps) {
      const auto always = [&](std::size_t finalist, std::size_t other) {
        return std::ranges::all_of(
            step, [&](std::size_t which) { return beats(finalist, other, which); });
      };
      std::string& label = labels.emplace_back();
      if (always(low, high)) label = "low";
      if (always(high, low)) label = "high";
    }
    const events::Crossover found = measure::crossover_from_labels(scales, labels);
    if (found.trend != events::Trend::crossover || found.below != "low") return 0;
    return static_cast<std::size_t>(std::ranges::count_if(
        cases, [&](std::size_t which) { return heats_[which].scale < found.high; }));
  }

  std::span<const PairedTimes> heats_;
  std::span<const std::string> ids_;
  const Options* options_;
};

}  // namespace

std::vector<ScaleRange> split_at_crossovers(std::span<const PairedTimes> timings,
                                            std::span<const std::string> ids,
                                            const Options& options) {
  std::vector<std::size_t> cases(timings.size());
  std::iota(cases.begin(), cases.end(), 0);
  std::ranges::stable_sort(cases, {}, [&](std::size_t which) { return timings[which].scale; });
  std::vector<ScaleRange> ranges;
  Divider(timings, ids, options).divide(cases, ranges);
  return ranges;
}

stats::PairedComparison compare_times(std::span<const double> baseline,
                                      std::span<const double> candidate, const Options& options) {
  return stats::compare_paired(baseline, candidate, options.threshold,
                               {.seed = options.seed, .confidence = options.confidence});
}

}  // namespace iron::tune
