#include <algorithm>
#include <cmath>

#include "measure/report/tuning.h"
#include "support/text.h"

namespace iron::report {
namespace {

constexpr std::size_t max_heatmap_columns = 7;
constexpr std::size_t max_heatmap_rows = 12;

// The candidates that share one value of a parameter.
struct Group {
  double value = 0;
  std::string text = {};
  double best_us = 0;
  double count = 0;
  double sum = 0;  // Of the times' logarithms.
  double squares = 0;
};

struct Parameter {
  std::string name;
  std::vector<Group> groups;
  double effect = 0;
};

// Returns the variance of the times' logarithms that lies between groups, less what chance would
// put there, which would favour a parameter for having many values.
double effect_of(const std::vector<Group>& groups) {
  Group all;
  double within = 0;
  for (const Group& group : groups) {
    all.count += group.count;
    all.sum += group.sum;
    all.squares += group.squares;
    within += group.squares - (group.sum * group.sum / group.count);
  }
  const double between = all.squares - (all.sum * all.sum / all.count) - within;
  const auto count = static_cast<double>(groups.size());
  return between - ((count - 1) * within / std::max(all.count - count, 1.0));
}

// Returns those that have more than one value, with the largest effect first.
std::vector<Parameter> varied_parameters(const std::vector<Timed>& timed) {
  std::map<std::string, std::map<std::string, Group>> found;
  for (const Timed& one : timed) {
    const double logarithm = std::log(one.time_us);
    for (const auto& [name, value] : one.record->config.entries()) {
      const Group fresh{value.to_double(), value.to_string(), one.time_us};
      Group& group = found[name].try_emplace(fresh.text, fresh).first->second;
      group.best_us = std::min(group.best_us, one.time_us);
      group.count += 1;
      group.sum += logarithm;
      group.squares += logarithm * logarithm;
    }
  }
  std::vector<Parameter> parameters;
  for (const auto& [name, groups] : found) {
    if (groups.size() < 2) continue;
    Parameter& parameter = parameters.emplace_back(Parameter{name, {}});
    for (const auto& [text, group] : groups) parameter.groups.push_back(group);
    parameter.effect = effect_of(parameter.groups);
  }
  std::ranges::stable_sort(parameters, std::greater(), &Parameter::effect);
  return parameters;
}

// Of too many values, it keeps those with the best times.
Axis axis_of(Parameter parameter, std::size_t most, std::string& caption) {
  std::vector<Group>& groups = parameter.groups;
  if (groups.size() > most) {
    caption += formatted(" It shows the best {} of the {} values of {}.", most,
                         grouped(groups.size()), parameter.name);
    std::ranges::stable_sort(groups, {}, &Group::best_us);
    groups.resize(most);
  }
  std::ranges::stable_sort(groups, {}, &Group::value);
  Axis axis{parameter.name};
  for (const Group& group : groups) axis.categories.push_back(group.text);
  return axis;
}

std::optional<double> place_on(const Axis& axis, const Timed& one) {
  const ConstValue* value = one.record->config.find(axis.label);
  if (value == nullptr) return std::nullopt;
  const auto found = std::ranges::find(axis.categories, value->to_string());
  if (found == axis.categories.end()) return std::nullopt;
  return static_cast<double>(found - axis.categories.begin());
}

}  // namespace

std::optional<Plot> tuning_heatmap(const TuningRow& row, const std::vector<Timed>& timed) {
  std::vector<Parameter> parameters = varied_parameters(timed);
  if (parameters.empty()) return std::nullopt;
  const bool is_alone = parameters.size() == 1;
  Plot plot{PlotKind::heatmap,
            parameters.size() > 2 ? "The two parameters that matter most" : "Speed by value",
            label(row.gain.subject),
            "The speed of each cell's best candidate, as a share of the best of all. Grey is a "
            "rough time, and a gap has none.",
            {"", Unit::number, false, {"speed"}},
            {},
            Unit::percent};
  if (!is_alone) {
    if (parameters[1].groups.size() > parameters[0].groups.size())
      std::swap(parameters[0], parameters[1]);
    plot.x = axis_of(parameters[1], max_heatmap_columns, plot.caption);
  }
  plot.y = axis_of(parameters[0], max_heatmap_rows, plot.caption);

  std::map<std::pair<double, double>, const Timed*> cells;
  for (const Timed& one : timed) {
    const auto x = is_alone ? std::optional(0.0) : place_on(plot.x, one);
    const auto y = place_on(plot.y, one);
    if (!x || !y) continue;
    const Timed*& best = cells[{*x, *y}];
    if (best == nullptr || one.time_us < best->time_us) best = &one;
  }
  const double best_us = std::ranges::min(timed, {}, &Timed::time_us).time_us;
  plot.series = {{"", Mark::cells, tone_of(0)}, {"", Mark::cells, "neutral"}};
  for (const auto& [place, one] : cells) {
    plot.series[one->is_rough() ? 1 : 0].points.push_back(
        {.x = place.first,
         .y = place.second,
         .label = formatted("{}: {}", one->record->id, quantity(one->time_us, Unit::microseconds)),
         .value = 100 * best_us / one->time_us});
  }
  return plot;
}

}  // namespace iron::report
