#pragma once

#include <string>

#include "measure/report/plots/plot.h"

namespace iron::report {

/// Return a plot as a file of its own, with its title and style
std::string to_svg(const Plot& plot);

/// Return a plot as an element for a page that has the "plot" style sheet
std::string to_inline_svg(const Plot& plot);

}  // namespace iron::report
