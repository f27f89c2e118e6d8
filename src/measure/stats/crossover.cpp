#include <iron/measure/crossover.h>

#include <algorithm>

#include "support/errors.h"

namespace iron::measure {

ScaleDomain geometric_scales(std::uint64_t first, std::uint64_t last, std::uint64_t factor) {
  if (first == 0 || first > last || factor < 2) {
    throw usage_error(
        "sizes rise from at least 1 by a factor of at least 2, and not from {} to {} by {}", first,
        last, factor);
  }
  ScaleDomain scales{first};
  while (scales.back() <= last / factor) scales.push_back(scales.back() * factor);
  return scales;
}

events::Crossover crossover_from_labels(const ScaleDomain& scales,
                                        const std::vector<std::string>& winners) {
  if (scales.size() != winners.size())
    throw usage_error("a sweep of {} has {}", counted(scales.size(), "size"),
                      counted(winners.size(), "winner"));
  if (const auto fall = std::ranges::adjacent_find(scales, std::greater_equal());
      fall != scales.end())
    throw usage_error("a sweep's sizes rise, but {} follows {}", *(fall + 1), *fall);

  std::vector<std::pair<std::size_t, std::size_t>> changes;
  std::optional<std::size_t> last_win;
  for (std::size_t i = 0; i < winners.size(); ++i) {
    if (winners[i].empty()) continue;
    if (last_win && winners[*last_win] != winners[i]) changes.emplace_back(*last_win, i);
    last_win = i;
  }

  events::Crossover result;
  result.scales = scales;
  result.winners = winners;
  if (changes.size() > 1) result.trend = events::Trend::non_monotonic;
  if (changes.size() == 1) {
    const auto [before, after] = changes.front();
    result.trend = events::Trend::crossover;
    result.low = scales[before];
    result.high = scales[after];
    result.below = winners[before];
    result.above = winners[after];
  }
  return result;
}

events::Crossover crossover_from_comparisons(const ScaleDomain& scales,
                                             const std::vector<events::Comparison>& comparisons) {
  using events::Verdict;
  if (comparisons.empty()) throw usage_error("a sweep has no comparisons");
  const bool is_wrong =
      std::ranges::count(comparisons, Verdict::wrong, &events::Comparison::verdict) > 0;
  std::vector<std::string> winners;
  for (const events::Comparison& comparison : comparisons) {
    std::string& winner = winners.emplace_back();
    if (comparison.verdict == Verdict::slower) winner = comparison.baseline;
    if (comparison.verdict == Verdict::faster && !is_wrong) winner = comparison.candidate;
  }
  events::Crossover result = crossover_from_labels(scales, winners);
  result.subject = comparisons.front().subject;
  result.subject.shape.clear();
  result.baseline = comparisons.front().baseline;
  result.candidate = comparisons.front().candidate;
  return result;
}

}  // namespace iron::measure
