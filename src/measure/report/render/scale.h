#pragma once

#include <string>
#include <vector>

#include "measure/report/plots/plot.h"

namespace iron::report {

struct Tick {
  double value;
  std::string label;
};

/// Fits an axis to its data, and says where a value lies along it
class Scale {
 public:
  Scale(const Axis& axis, const std::vector<double>& values);

  /// Return 0 for the start of the axis, and 1 for its end
  double fraction(double value) const;

  /// Every category, or a few round values
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  double warp(double value) const;

  bool logarithmic_;
  double start_ = 0;
  double end_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace iron::report
