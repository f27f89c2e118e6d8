#include "conv/geometry.h"

#include <string>

#include "plan/plan.h"

namespace iron::kernels {
namespace {

ConvAxis axis_of(const Shape& x, const Shape& weights, const ConvOptions& options, unsigned place) {
  const int of_shapes = static_cast<int>(place) + 1;
  const ConvAxis axis{x[of_shapes], weights[of_shapes], options.stride.at(place),
                      options.padding.at(place), options.dilation.at(place)};
  const std::string name = place == 0 ? "height" : "width";
  if (axis.stride == 0) refuse("the stride of the " + name + " must be 1 or more");
  if (axis.dilation == 0) refuse("the dilation of the " + name + " must be 1 or more");
  if (axis.taps == 0)
    refuse("weights has the shape " + to_string(weights) + ", so a filter has no " + name);
  const std::string padded =
      "x has a " + name + " of " + std::to_string(axis.padded_size()) + " with its padding";
  if (axis.padded_size() > max_grid_size)
    refuse(padded + ", and the limit is " + std::to_string(max_grid_size));
  if (axis.taps > axis.padded_size() || axis.window() > axis.padded_size())
    refuse(padded + ", and a filter spans " + std::to_string(axis.window()));
  return axis;
}

}  // namespace

ConvSizes conv_sizes(const Shape& x, const Shape& weights, const ConvOptions& options) {
  require_rank("x", x, 4, 4);
  require_rank("weights", weights, 4, 4);
  const std::size_t groups = options.groups;
  if (groups == 0) refuse("groups must be 1 or more");
  if (x[3] % groups != 0 || weights[0] % groups != 0) {
    refuse(std::to_string(groups) + " groups must divide both x's " + std::to_string(x[3]) +
           " channels and the " + std::to_string(weights[0]) + " filters");
  }
  if (weights[3] != x[3] / groups) {
    refuse("x has the shape " + to_string(x) + " and weights " + to_string(weights) +
           ": the last axis of weights must be a group's " + std::to_string(x[3] / groups) +
           " channels");
  }
  return {x[0],
          {axis_of(x, weights, options, 0), axis_of(x, weights, options, 1)},
          groups,
          weights[3],
          weights[0] / groups};
}

}  // namespace iron::kernels
