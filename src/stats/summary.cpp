#include "stats/summary.h"

#include <algorithm>
#include <numeric>

#include "support/errors.h"

namespace iron::stats {

Summary summarize(std::vector<double> samples) {
  if (samples.empty()) throw usage_error("there are no samples to summarise");
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  return {count, samples.front(),
          std::reduce(samples.begin(), samples.end()) / static_cast<double>(count),
          std::midpoint(samples[(count - 1) / 2], samples[count / 2])};
}

}  // namespace iron::stats
