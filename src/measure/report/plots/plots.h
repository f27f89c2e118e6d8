// What each kind of plot shows. Only trusted implementations enter one, and none has more than a
// few hundred points to a series, however long the run.
#pragma once

#include <vector>

#include "measure/report/document.h"
#include "measure/report/run.h"

namespace iron::report {

/// Return the times that a case's outlier policy keeps, sorted
std::vector<double> sorted_view(const Case& one, const Timings& timings);

/// Return the plots of one bench's samples, or none if it has no samples to show
std::vector<Plot> sample_plots(const Case& one);

/// Return a plot for each bench that was measured at more than one shape
std::vector<Plot> scaling_plots(const Run& run);

/// Return the plots of a whole run, from a document that has its rows
std::vector<Plot> overview_plots(const Run& run, const Document& document);

/// Return at most `most` items, evenly spaced, with the first and the last among them
template <class Item>
std::vector<Item> thinned(std::vector<Item> items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<Item> kept;
  for (std::size_t i = 0; i < most; ++i) kept.push_back(items[i * (items.size() - 1) / (most - 1)]);
  return kept;
}

}  // namespace iron::report
