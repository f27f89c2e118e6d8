// Binary segmentation of the logarithms of short stretches' medians.
#include "measure/report/plots/levels.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace iron::report {
namespace {

constexpr std::size_t max_stretches = 96;
constexpr std::size_t least_stretch = 3;
constexpr std::size_t least_level = 2;  // In stretches.
constexpr double least_shift = 0.02;
constexpr double least_score = 6;  // In standard errors. Each possible cut gets a try at it.
constexpr int max_depth = 3;

double median_of(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  const auto middle = copy.begin() + std::ssize(copy) / 2;
  std::ranges::nth_element(copy, middle);
  return *middle;
}

// Steps between neighbours give the noise, since a few shifts hardly move their median.
double noise_of(std::span<const double> values) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < values.size(); ++i)
    steps.push_back(std::abs(values[i] - values[i - 1]));
  return steps.empty() ? 0 : 1.4826 / std::numbers::sqrt2 * median_of(steps);
}

// Returns the cut with the least squared error, or 0 if it could be chance.
std::size_t best_cut(std::span<const double> values, double noise) {
  const auto count = static_cast<double>(values.size());
  const auto weight = [&](std::size_t cut) {
    return std::sqrt(static_cast<double>(cut * (values.size() - cut)) / count);
  };
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  std::size_t best = 0;
  double best_score = 0;
  double before = 0;
  for (std::size_t cut = 1; cut + least_level <= values.size(); ++cut) {
    before += values[cut - 1];
    const auto left = static_cast<double>(cut);
    const double score = std::abs(before / left - (total - before) / (count - left)) * weight(cut);
    if (cut >= least_level && score > best_score) {
      best = cut;
      best_score = score;
    }
  }
  if (best == 0) return 0;
  const double shift = std::abs(median_of(values.first(best)) - median_of(values.subspan(best)));
  return shift > least_shift && shift * weight(best) > least_score * noise ? best : 0;
}

void add_cuts(std::span<const double> values, std::size_t offset, double noise, int depth,
              std::vector<std::size_t>& cuts) {
  const std::size_t cut = depth < max_depth ? best_cut(values, noise) : 0;
  if (cut == 0) return;
  add_cuts(values.first(cut), offset, noise, depth + 1, cuts);
  cuts.push_back(offset + cut);
  add_cuts(values.subspan(cut), offset + cut, noise, depth + 1, cuts);
}

}  // namespace

std::vector<Level> find_levels(std::span<const double> times) {
  if (times.empty()) return {};
  const std::size_t count = std::clamp<std::size_t>(times.size() / least_stretch, 1, max_stretches);
  const auto level = [&](std::size_t first, std::size_t last) {
    const std::size_t begin = first * times.size() / count;
    const std::size_t end = last * times.size() / count;
    return Level{begin, end, median_of(times.subspan(begin, end - begin))};
  };
  std::vector<double> medians;
  for (std::size_t i = 0; i < count; ++i) medians.push_back(std::log(level(i, i + 1).median));
  std::vector<std::size_t> cuts{0};
  add_cuts(medians, 0, noise_of(medians), 0, cuts);
  cuts.push_back(count);
  std::vector<Level> levels;
  std::size_t first = 0;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    // A shift in the stretches' medians can all but vanish in the samples' own.
    const Level next = level(cuts[i - 1], cuts[i]);
    if (!levels.empty() && std::abs(std::log(next.median / levels.back().median)) <= least_shift) {
      levels.back() = level(first, cuts[i]);
    } else {
      levels.push_back(next);
      first = cuts[i - 1];
    }
  }
  return levels;
}

}  // namespace iron::report
