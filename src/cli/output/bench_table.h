// The text of `iron bench`'s table, to the right of each row's label.
#pragma once

#include <optional>
#include <string>

#include "cli/terminal.h"
#include "measure/records/records.h"

namespace iron::cli {

/// Return "12.34 µs", or "" for no time
std::string duration_text(std::optional<double> microseconds);

/// Return the titles of the columns
std::string bench_heading(bool verbose);

/// Return a bench's time and rates, and if `verbose` how near it is to the roofline
std::string bench_columns(const events::Bench& bench, bool verbose,
                          const std::optional<events::Roofline>& roofline);

/// Return the name of a comparison's side that the bench's own row does not show
std::string rival_name(const events::Comparison& comparison);

/// Return that side's time, and the candidate's speed-up, interval and verdict
std::string comparison_columns(const events::Comparison& comparison, const Terminal& terminal);

/// Return a sentence on which of a pair wins at which sizes
std::string crossover_text(const events::Crossover& crossover);

}  // namespace iron::cli
