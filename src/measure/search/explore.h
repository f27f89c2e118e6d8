#pragma once

#include "measure/search/trials.h"

namespace iron::tune {

/// Try a case's baseline, and then candidates until the space, the count or the time is used up
void explore(std::span<const Case> cases, std::size_t which, Application& application,
             const Options& options, Microseconds deadline, Trials& trials);

/// Ask for times, and throw an `Error` unless each candidate got the same number of usable ones
std::vector<std::vector<double>> take_times(Application& application, const Timing& timing);

inline double median_of(const std::vector<double>& times) { return stats::summarize(times).median; }

}  // namespace iron::tune
