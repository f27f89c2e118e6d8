// A plot as data: what is shown, and nothing of pixels.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "measure/report/units.h"

namespace iron::report {

enum class PlotKind : std::uint8_t {
  scaling,
  raw_distribution,
  block_order,
  intervals,
  outliers,
  change_points,
  heatmap,
  pareto,
  roofline,
  progress,
};

enum class Mark : std::uint8_t {
  dots,
  cloud,   ///< Small, faint dots, for raw samples
  rings,   ///< Hollow dots, for what is set apart
  line,    ///< With no dots
  path,    ///< A line with a dot at each point
  ranges,  ///< A dot on a bar from `low` to `high`, along x
  boxes,   ///< A box from `low` to `high`, along x, with a stroke at the point
  cells,   ///< A tile that shows `value`
};

struct Axis {
  std::string label;
  Unit unit = Unit::number;
  bool logarithmic = false;
  std::vector<std::string> categories = {};  ///< If there are any, a coordinate is an index here
};

struct Point {
  double x = 0;
  double y = 0;
  std::string label = {};
  std::optional<double> low = {};
  std::optional<double> high = {};
  std::optional<double> value = {};
};

struct Series {
  std::string name;  ///< Series of one name share an entry in the legend, and an empty one has none
  Mark mark = Mark::dots;
  std::string tone;  ///< "c0" to "c7" for implementations, a verdict, or "neutral"
  std::vector<Point> points = {};
};

/// A shaded stretch of an axis, or a rule if its ends are equal
struct Band {
  bool along_x = true;
  double from = 0;
  double to = 0;
};

struct Plot {
  PlotKind kind = PlotKind::scaling;
  std::string title;
  std::string subject;  ///< The bench that it is about, or empty for the whole run
  std::string caption;  ///< How to read it, and what it leaves out
  Axis x;
  Axis y;
  Unit value_unit = Unit::number;
  std::vector<Series> series = {};
  std::vector<Band> bands = {};
};

std::string_view to_string(PlotKind kind);
std::string_view to_string(Mark mark);

/// How many implementations a plot can tell apart by colour
inline constexpr std::size_t max_tones = 8;

/// Return the tone of the implementation with this index
std::string tone_of(std::size_t index);

}  // namespace iron::report
