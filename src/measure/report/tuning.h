// A tuning run, bench by bench: what won, what was tried, and what was turned away.
#pragma once

#include <vector>

#include "measure/report/document.h"
#include "measure/report/run.h"

namespace iron::report {

/// A candidate that has a time, and that no bench of its kernel rejected
struct Timed {
  const events::Candidate* record;
  double time_us;
  std::size_t turn;  ///< How many had been tried with it

  /// Whether it was dropped at a glance
  bool is_rough() const { return record->outcome == tune::Outcome::slow; }
};

/// Return a row for each bench that was tuned, with the largest gain first
std::vector<TuningRow> tuning_rows(const Run& run);

/// Return the heat map, the Pareto view and the progress of a search, or those that have data
std::vector<Plot> tuning_plots(const TuningRow& row, const std::vector<Timed>& timed);

/// Return the times over the two parameters that matter most, or nothing if none was varied
std::optional<Plot> tuning_heatmap(const TuningRow& row, const std::vector<Timed>& timed);

/// Return the rejected candidates, with one entry for those of a bench that share a reason
std::vector<Entry> rejected_candidates(const Run& run);

/// Return the headline of at least one row
Answer tuning_answer(const std::vector<TuningRow>& rows);

}  // namespace iron::report
