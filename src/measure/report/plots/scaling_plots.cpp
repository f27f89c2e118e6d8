#include <algorithm>

#include "measure/report/plots/plots.h"
#include "support/text.h"

namespace iron::report {
namespace {

constexpr std::size_t max_plots = 48;
constexpr std::size_t max_shapes = 48;

using Medians = std::vector<std::pair<std::string, double>>;

// A results document has no observations, so its comparisons or its bench stand in for them.
Medians medians_of(const Case& one) {
  Medians medians;
  const auto offer = [&](const std::string& name, std::optional<double> time) {
    if (time && one.trusts(name) && medians.size() < max_tones &&
        std::ranges::find(medians, name, &Medians::value_type::first) == medians.end()) {
      medians.emplace_back(name, *time);
    }
  };
  for (const Timings& timings : one.timings) {
    if (!timings.times_us.empty())
      offer(timings.implementation, stats::quantile(sorted_view(one, timings), 0.5));
  }
  for (const events::Comparison& comparison : one.comparisons) {
    offer(comparison.baseline, usable(comparison.baseline_us));
    offer(comparison.candidate, usable(comparison.candidate_us));
  }
  if (medians.empty() && !one.benches.empty() && !one.is_wrong())
    offer("iron", usable(one.benches.back().median_us));
  return medians;
}

std::string describe(const events::Crossover& sweep) {
  if (sweep.trend == events::Trend::non_monotonic) {
    return formatted(" The lead passes between {} and {} more than once, so there is no crossover.",
                     sweep.baseline, sweep.candidate);
  }
  if (sweep.trend == events::Trend::none || !sweep.low || !sweep.high)
    return formatted(" {} and {} never trade places.", sweep.baseline, sweep.candidate);
  return formatted(" Crossover: {} is faster up to {}, and {} from {}.", sweep.below,
                   grouped(*sweep.low), sweep.above, grouped(*sweep.high));
}

// "n=1024" and "n=2048" become "1024" and "2048", along an axis called "n".
void factor_out_name(Axis& axis) {
  const std::string& first = axis.categories.front();
  const std::string prefix = first.substr(0, first.find('=') + 1);
  const auto fits = [&](const std::string& shape) {
    return shape.starts_with(prefix) && shape.find('=', prefix.size()) == std::string::npos;
  };
  if (prefix.size() < 2 || !std::ranges::all_of(axis.categories, fits)) return;
  axis.label = prefix.substr(0, prefix.size() - 1);
  for (std::string& shape : axis.categories) shape.erase(0, prefix.size());
}

Plot scaling(const Run& run, const events::Subject& family, const std::vector<const Case*>& cases) {
  Plot plot{PlotKind::scaling,
            "Scaling of " + label(family),
            {},
            "The median at each shape.",
            {"shape"},
            {"time of one iteration", Unit::microseconds, true}};
  for (const Case* one : thinned(cases, max_shapes)) {
    const auto x = static_cast<double>(plot.x.categories.size());
    plot.x.categories.push_back(one->subject.shape);
    for (const auto& [name, time] : medians_of(*one)) {
      auto series = std::ranges::find(plot.series, name, &Series::name);
      if (series == plot.series.end()) {
        if (plot.series.size() == max_tones) continue;
        series = plot.series.insert(series, {name, Mark::path, tone_of(plot.series.size())});
      }
      series->points.push_back(
          {x, time, formatted("{}: {}", one->subject.shape, quantity(time, Unit::microseconds))});
    }
  }
  factor_out_name(plot.x);
  for (const events::Crossover& sweep : run.crossovers) {
    const events::Subject& about = sweep.subject;
    const bool is_plotted = std::ranges::count(plot.series, sweep.candidate, &Series::name) > 0;
    if (is_plotted && events::Subject{about.name, about.dtype, about.device} == family)
      plot.caption += describe(sweep);
  }
  return plot;
}

}  // namespace

std::vector<Plot> scaling_plots(const Run& run) {
  std::map<events::Subject, std::vector<const Case*>, SubjectOrder> families;
  for (const Case& one : run.cases) {
    if (!one.timings.empty() || !one.benches.empty() || !one.comparisons.empty())
      families[{one.subject.name, one.subject.dtype, one.subject.device}].push_back(&one);
  }
  std::vector<Plot> plots;
  for (const auto& [family, cases] : families) {
    if (cases.size() < 2 || plots.size() == max_plots) continue;
    Plot plot = scaling(run, family, cases);
    if (!plot.series.empty()) plots.push_back(std::move(plot));
  }
  return plots;
}

}  // namespace iron::report
