#pragma once

#include <cmath>
#include <span>

#include "support/errors.h"

namespace iron::stats {

/// Throws an `Error` unless there are samples, and all are finite
inline void check_samples(std::span<const double> samples) {
  if (samples.empty()) throw usage_error("there are no samples to summarise");
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (!std::isfinite(samples[i]))
      throw usage_error("sample {} is {}, which is not finite", i, samples[i]);
  }
}

}  // namespace iron::stats
