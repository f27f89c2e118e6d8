#include "measure/search/surrogate_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace iron::tune {
namespace {

constexpr std::size_t max_results = 128;
constexpr double noise = 0.05;
constexpr double optimism = 1.0;  // In standard deviations.

}  // namespace

SurrogateModel::SurrogateModel(const CandidateSpace& space, const std::vector<Result>& results)
    : space_(&space) {
  const auto count = static_cast<double>(results.size());
  const auto timed = static_cast<double>(
      std::ranges::count_if(results, [](const Result& result) { return result.time.has_value(); }));
  for (std::size_t rank = 0; rank < results.size(); ++rank) {
    if (rank >= max_results / 2 && rank + (max_results / 2) < results.size()) continue;
    const double place = results[rank].time ? static_cast<double>(rank) + 0.5 : (timed + count) / 2;
    // This spreads the ranks evenly, with a mean of 0 and a variance of 1.
    const double value = ((place / count) - 0.5) * std::sqrt(12.0);
    add(results[rank].point, guess(results[rank].point), value);
  }
}

double SurrogateModel::likeness(const Point& a, const Point& b) const {
  double squares = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const CandidateSpace::Parameter& parameter = space_->parameters()[k];
    if (a[k] == b[k]) continue;
    const double steps = static_cast<double>(a[k]) - static_cast<double>(b[k]);
    const double share = steps / static_cast<double>(parameter.values.size());
    squares += parameter.is_ordered ? share * share : 0.25;
  }
  const double distance = 3 * std::sqrt(squares);
  return (1 + distance) * std::exp(-distance);  // Matérn's 3/2.
}

SurrogateModel::Guess SurrogateModel::guess(const Point& point) const {
  Guess result{0, 1, {}};
  for (std::size_t i = 0; i < points_.size(); ++i) {
    const double explained =
        std::inner_product(result.row.begin(), result.row.end(), factor_[i].begin(), 0.0);
    const double part = (likeness(point, points_[i]) - explained) / factor_[i][i];
    result.row.push_back(part);
    result.mean += part * surprises_[i];
    result.variance -= part * part;
  }
  result.variance = std::max(result.variance, 0.0);
  return result;
}

void SurrogateModel::add(const Point& point, Guess known, double value) {
  const double deviation = std::sqrt(known.variance + noise);
  points_.push_back(point);
  factor_.push_back(std::move(known.row));
  factor_.back().push_back(deviation);
  surprises_.push_back((value - known.mean) / deviation);
}

double SurrogateModel::hope(const Point& point) const {
  const Guess found = guess(point);
  return found.mean - (optimism * std::sqrt(found.variance));
}

void SurrogateModel::assume(const Point& point) {
  const Guess known = guess(point);
  add(point, known, known.mean);
}

}  // namespace iron::tune
