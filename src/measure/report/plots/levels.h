#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace iron::report {

/// A stretch of samples with a steady median
struct Level {
  std::size_t begin;
  std::size_t end;
  double median;
};

/// Cut positive times, in the order taken, wherever they shift for good. Spikes cut nothing.
std::vector<Level> find_levels(std::span<const double> times);

}  // namespace iron::report
