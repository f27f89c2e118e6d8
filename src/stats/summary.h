#pragma once

#include <cstddef>
#include <vector>

namespace iron::stats {

struct Summary {
  std::size_t count;
  double min;
  double mean;
  double median;
};

/// Throws an `Error` if there are no samples
Summary summarize(std::vector<double> samples);

}  // namespace iron::stats
