// The score as the CPU computes it. It shares no sizes, layouts or code with the kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "plan.h"

/// Samples, row by row
using Picture = std::vector<std::vector<int>>;

struct Score {
  std::uint64_t numerator = 0;
  std::uint64_t denominator = 0;
};

Score score_on_cpu(Picture reference, Picture distorted, const Settings& settings);
