#include "measure/report/plots/plot.h"

#include <array>

namespace iron::report {

std::string_view to_string(PlotKind kind) {
  constexpr std::array names{"scaling",  "raw_distribution", "block_order", "intervals",
                             "outliers", "change_points",    "heatmap",     "pareto",
                             "roofline", "progress"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view to_string(Mark mark) {
  constexpr std::array names{"dots", "cloud", "rings", "line", "path", "ranges", "boxes", "cells"};
  return names.at(static_cast<std::size_t>(mark));
}

std::string tone_of(std::size_t index) { return 'c' + std::to_string(index % max_tones); }

}  // namespace iron::report
