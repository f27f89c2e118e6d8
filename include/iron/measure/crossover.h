// Sweeps of sizes, and where the winner changes.
#pragma once

#include <iron/measure/records.h>

#include <cstdint>
#include <string>
#include <vector>

namespace iron::measure {

/// Sizes in rising order
using ScaleDomain = std::vector<std::uint64_t>;

/// Return `first`, `first * factor` and so on, up to `last`
IRON_API ScaleDomain geometric_scales(std::uint64_t first, std::uint64_t last,
                                      std::uint64_t factor = 2);

/// Find where the winner changes. An empty label is a tie, which widens the bracket.
///
/// More than one change is `non_monotonic`, and has no bracket.
IRON_API events::Crossover crossover_from_labels(const ScaleDomain& scales,
                                                 const std::vector<std::string>& winners);

/// Do the same for one pair's comparison at each scale. Only `faster` and `slower` name a winner,
/// and a candidate that is wrong at any size wins at none.
IRON_API events::Crossover crossover_from_comparisons(
    const ScaleDomain& scales, const std::vector<events::Comparison>& comparisons);

}  // namespace iron::measure
