#include "measure/report/render/scale.h"

#include <algorithm>
#include <cmath>

namespace iron::report {
namespace {

constexpr int max_ticks = 5;

// Returns the multiples, within a range, of the least step of 1, 2 or 5 times a power of ten that
// has few enough of them.
std::vector<double> even_ticks(double low, double high) {
  const double least = (high - low) / max_ticks;
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  double step = 10 * power;
  for (const double factor : {5.0, 2.0, 1.0}) {
    if (factor * power >= least) step = factor * power;
  }
  std::vector<double> ticks;
  for (int i = 0; i <= max_ticks; ++i) {
    const double tick = (std::ceil(low / step) + i) * step;
    if (tick <= high) ticks.push_back(tick);
  }
  return ticks;
}

// Takes the base-10 logarithms of the ends.
std::vector<double> logarithmic_ticks(double start, double end) {
  const double decades = end - start;
  if (decades < 0.8) return even_ticks(std::pow(10.0, start), std::pow(10.0, end));
  std::vector<double> factors{1};
  if (decades < 2.8) factors = decades < 1.7 ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0, 3.0};
  const auto stride = static_cast<int>(std::ceil(decades / max_ticks));
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(start)); power <= end; power += stride) {
    for (const double factor : factors) {
      const double place = power + std::log10(factor);
      if (place >= start && place <= end) ticks.push_back(factor * std::pow(10.0, power));
    }
  }
  return ticks;
}

}  // namespace

Scale::Scale(const Axis& axis, const std::vector<double>& values) : logarithmic_(axis.logarithmic) {
  if (!axis.categories.empty()) {
    start_ = -0.5;
    end_ = static_cast<double>(axis.categories.size()) - 0.5;
    for (const std::string& category : axis.categories)
      ticks_.push_back({static_cast<double>(ticks_.size()), category});
    return;
  }
  if (values.empty()) return;
  const auto [low, high] = std::ranges::minmax(values);
  start_ = warp(low);
  end_ = warp(high);
  const double least_margin = logarithmic_ || high == 0 ? 1e-3 : 1e-3 * std::abs(high);
  const double margin = std::max(0.06 * (end_ - start_), least_margin);
  start_ -= margin;
  end_ += margin;
  for (const double tick :
       logarithmic_ ? logarithmic_ticks(start_, end_) : even_ticks(start_, end_))
    ticks_.push_back({tick, tick_label(tick, axis.unit)});
}

double Scale::warp(double value) const { return logarithmic_ ? std::log10(value) : value; }

double Scale::fraction(double value) const {
  return std::clamp((warp(value) - start_) / (end_ - start_), 0.0, 1.0);
}

}  // namespace iron::report
