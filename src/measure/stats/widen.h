#pragma once

#include <iron/measure/stats.h>

namespace iron::stats {

/// Widen a comparison's interval to hold the ratio of two times that are shown beside it, and judge
/// it again. The median of the differences can have another sign than the difference of the
/// medians.
void widen_to_hold(PairedComparison& comparison, double baseline_time, double candidate_time,
                   double threshold, double confidence);

}  // namespace iron::stats
