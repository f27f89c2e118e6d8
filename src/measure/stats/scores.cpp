#include <iron/measure/stats.h>
#include <iron/tune/score.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "support/errors.h"

namespace iron::tune {
namespace {

void check_finite(std::span<const Score> scores) {
  for (const Score& score : scores) {
    if (!std::isfinite(score.primary) || !std::isfinite(score.secondary))
      throw usage_error("the score of '{}' is not finite", score.id);
  }
}

auto by_primary(const Score& score) { return std::tie(score.primary, score.secondary, score.id); }

}  // namespace

Score score_samples(std::string id, std::span<const double> baseline,
                    std::span<const double> candidate, double secondary) {
  if (baseline.empty() || baseline.size() != candidate.size()) {
    throw usage_error("'{}' has {} to pair with the baseline's {}", id,
                      counted(candidate.size(), "sample"), baseline.size());
  }
  std::vector<double> ratios;
  for (std::size_t i = 0; i < baseline.size(); ++i) {
    for (const double time : {baseline[i], candidate[i]}) {
      if (!std::isfinite(time) || time <= 0)
        throw usage_error("a time is positive and finite, and one for '{}' is {}", id, time);
    }
    ratios.push_back(candidate[i] / baseline[i]);
  }
  return {std::move(id), stats::summarize(std::move(ratios)).median, secondary};
}

std::optional<Score> select_best(std::span<const Score> scores, double threshold,
                                 Secondary secondary) {
  if (!(threshold >= 0)) throw usage_error("a threshold cannot be {}", threshold);
  check_finite(scores);
  if (scores.empty()) return std::nullopt;
  const Score* best = &*std::ranges::min_element(scores, {}, by_primary);
  if (secondary == Secondary::ignore) return *best;
  const double limit = best->primary + (std::abs(best->primary) * threshold / 100);
  for (const Score& score : scores) {
    if (score.primary <= limit &&
        std::tie(score.secondary, score.id) < std::tie(best->secondary, best->id))
      best = &score;
  }
  return *best;
}

std::vector<Score> pareto_frontier(std::span<const Score> scores) {
  check_finite(scores);
  std::vector<Score> sorted(scores.begin(), scores.end());
  std::ranges::sort(sorted, {}, by_primary);
  std::vector<Score> frontier;
  for (Score& score : sorted) {
    const Score* last = frontier.empty() ? nullptr : &frontier.back();
    if (last == nullptr || score.secondary < last->secondary ||
        (score.secondary == last->secondary && score.primary == last->primary))
      frontier.push_back(std::move(score));
  }
  return frontier;
}

}  // namespace iron::tune
