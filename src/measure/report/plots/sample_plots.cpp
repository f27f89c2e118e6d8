#include <algorithm>
#include <cmath>
#include <numeric>

#include "measure/records/names.h"
#include "measure/report/plots/levels.h"
#include "measure/report/plots/plots.h"
#include "support/hash.h"

namespace iron::report {
namespace {

constexpr std::size_t max_cloud = 200;
constexpr std::size_t max_rings = 30;
constexpr std::size_t max_positions = 16;

// An implementation that a plot may show.
struct Implementation {
  const Timings* timings;
  std::string tone;
  std::vector<double> view;  // Sorted, and without what the outlier policy leaves out.

  const std::string& name() const { return timings->implementation; }
  double quantile(double fraction) const { return stats::quantile(view, fraction); }
  double median() const { return quantile(0.5); }
  double spread() const { return 100 * (quantile(0.75) - quantile(0.25)) / median(); }
  Series series(Mark mark) const { return {name(), mark, tone}; }
};

Axis time_axis() { return {"time of one iteration", Unit::microseconds, true}; }
Axis sample_axis() { return {"sample, in the order taken"}; }

Plot distribution(const Case& one, const std::vector<Implementation>& implementations,
                  std::size_t unshown) {
  Plot plot{PlotKind::raw_distribution, "Distribution", {}, {}, time_axis(), {}};
  std::size_t kept = 0;
  std::size_t taken = 0;
  for (const Implementation& implementation : implementations) {
    const auto row = static_cast<double>(plot.y.categories.size());
    plot.y.categories.push_back(implementation.name());
    Series cloud{"", Mark::cloud, implementation.tone};
    for (const double time : thinned(implementation.view, max_cloud)) {
      const auto jitter = static_cast<double>(random_at(0, cloud.points.size()) % 513) - 256;
      cloud.points.push_back({time, row + jitter / 1024});
    }
    const std::string label =
        formatted("median {} of {}", quantity(implementation.median(), Unit::microseconds),
                  amount(implementation.view.size(), "sample"));
    plot.series.push_back(std::move(cloud));
    plot.series.push_back({"",
                           Mark::boxes,
                           implementation.tone,
                           {{implementation.median(), row, label, implementation.quantile(0.25),
                             implementation.quantile(0.75)}}});
    kept += implementation.view.size();
    taken += implementation.timings->times_us.size();
  }
  plot.caption = formatted("The quartiles and median of {}.", amount(kept, "confirmatory sample"));
  std::vector<std::string> left_out;
  if (taken > kept) {
    left_out.push_back(formatted("{} by the {} policy", amount(taken - kept, "outlier"),
                                 events::name_of(one.outliers)));
  }
  if (one.invalid > 0) left_out.push_back(amount(one.invalid, "invalid sample"));
  if (!one.wrong.empty()) left_out.push_back(amount(one.wrong.size(), "wrong implementation"));
  if (unshown > 0) left_out.push_back(amount(unshown, "further implementation"));
  if (!left_out.empty()) plot.caption += formatted(" Left out: {}.", join(left_out));
  return plot;
}

Plot change_points(const std::vector<Implementation>& implementations) {
  Plot plot{PlotKind::change_points, "Change points", {}, {}, sample_axis(), time_axis()};
  std::vector<std::string> shifts;
  for (const Implementation& implementation : implementations) {
    const std::vector<double>& times = implementation.timings->times_us;
    std::vector<std::size_t> indices(times.size());
    std::iota(indices.begin(), indices.end(), 0);
    Series cloud = implementation.series(Mark::cloud);
    for (const std::size_t i : thinned(std::move(indices), max_cloud))
      cloud.points.push_back({static_cast<double>(i), times[i]});
    Series steps = implementation.series(Mark::line);
    for (const Level& level : find_levels(times)) {
      if (level.begin > 0) {
        shifts.push_back(formatted("{} {:+.0f}% near sample {}", implementation.name(),
                                   100 * (level.median / steps.points.back().y - 1),
                                   grouped(level.begin)));
      }
      steps.points.push_back({static_cast<double>(level.begin), level.median});
      steps.points.push_back({static_cast<double>(level.end), level.median});
    }
    plot.series.insert(plot.series.end(), {cloud, steps});
  }
  if (shifts.size() > 3) {
    shifts[2] = formatted("and {} more", shifts.size() - 2);
    shifts.resize(3);
  }
  plot.caption = shifts.empty() ? "No lasting shift in time was found."
                                : formatted("Times shifted during the run: {}.", join(shifts));
  return plot;
}

Plot outliers(const Case& one, const std::vector<Implementation>& implementations) {
  using stats::OutlierPolicy;
  const OutlierPolicy fence =
      one.outliers == OutlierPolicy::mad ? one.outliers : OutlierPolicy::tukey;
  Plot plot{PlotKind::outliers,
            "Outliers",
            {},
            {},
            sample_axis(),
            {"time over its own median", Unit::ratio, true}};
  plot.bands = {{false, 1, 1}};
  std::size_t count = 0;
  for (const Implementation& implementation : implementations) {
    const std::vector<double>& times = implementation.timings->times_us;
    const stats::Interval kept = stats::outlier_fences(times, fence);
    std::vector<std::size_t> inside;
    std::vector<std::size_t> outside;
    for (std::size_t i = 0; i < times.size(); ++i)
      (kept.contains(times[i]) ? inside : outside).push_back(i);
    count += outside.size();
    std::ranges::sort(outside, {}, [&](std::size_t i) { return times[i]; });
    Series cloud = implementation.series(Mark::cloud);
    Series rings = implementation.series(Mark::rings);
    const double median = implementation.median();
    for (const std::size_t i : thinned(std::move(inside), max_cloud / 2))
      cloud.points.push_back({static_cast<double>(i), times[i] / median});
    for (const std::size_t i : thinned(std::move(outside), max_rings))
      rings.points.push_back({static_cast<double>(i), times[i] / median});
    plot.series.insert(plot.series.end(), {cloud, rings});
  }
  plot.caption = formatted("{} outside {} fences.", amount(count, "sample lies", "samples lie"),
                           fence == OutlierPolicy::mad ? "the MAD" : "Tukey's");
  if (count > 0) {
    plot.caption +=
        one.outliers == OutlierPolicy::report
            ? " They are shown as rings, and count like the rest."
            : " They are shown as rings. Summaries leave them out, and the stream keeps them.";
  }
  return plot;
}

Plot block_order(const std::vector<Implementation>& implementations) {
  Plot plot{PlotKind::block_order,
            "Block order",
            {},
            "The median at each turn within a block. Outside the band of 1%, the order may matter.",
            {"turn"},
            {"time over its own median", Unit::ratio, true}};
  plot.bands = {{false, 0.99, 1.01}};
  for (const Implementation& implementation : implementations) {
    const Timings& timings = *implementation.timings;
    std::vector<std::vector<double>> by_turn(max_positions);
    for (std::size_t i = 0; i < timings.times_us.size(); ++i) {
      if (timings.positions[i] < max_positions)
        by_turn[timings.positions[i]].push_back(timings.times_us[i]);
    }
    Series series = implementation.series(Mark::path);
    for (std::size_t turn = 0; turn < max_positions; ++turn) {
      if (by_turn[turn].empty()) continue;
      while (plot.x.categories.size() <= turn)
        plot.x.categories.push_back(std::to_string(plot.x.categories.size() + 1));
      const stats::Summary summary = stats::summarize(std::move(by_turn[turn]));
      series.points.push_back({static_cast<double>(turn), summary.median / implementation.median(),
                               amount(summary.count, "sample")});
    }
    plot.series.push_back(std::move(series));
  }
  return plot;
}

Plot pareto(std::vector<Implementation> implementations) {
  Plot plot{PlotKind::pareto,
            "Pareto view",
            {},
            "Speed against steadiness. Nothing beats a filled dot on both.",
            time_axis(),
            {"interquartile range over the median", Unit::percent}};
  plot.bands = {{false, 0, 0}};
  std::ranges::stable_sort(implementations, {}, [](const Implementation& e) {
    return std::pair(e.median(), e.spread());
  });
  Series frontier{"", Mark::line, "neutral"};
  for (const Implementation& implementation : implementations) {
    const Point point{implementation.median(), implementation.spread(), implementation.name()};
    const Point* best = frontier.points.empty() ? nullptr : &frontier.points.back();
    const bool is_beaten =
        best != nullptr && best->y <= point.y && (best->y < point.y || best->x < point.x);
    plot.series.push_back({implementation.name(),
                           is_beaten ? Mark::rings : Mark::dots,
                           implementation.tone,
                           {point}});
    if (!is_beaten) frontier.points.push_back(point);
  }
  plot.series.insert(plot.series.begin(), frontier);
  return plot;
}

}  // namespace

std::vector<double> sorted_view(const Case& one, const Timings& timings) {
  std::vector<double> view = stats::filter_outliers(timings.times_us, one.outliers);
  std::ranges::sort(view);
  return view;
}

std::vector<Plot> sample_plots(const Case& one) {
  std::vector<Implementation> implementations;
  std::size_t unshown = 0;
  for (const Timings& timings : one.timings) {
    if (timings.times_us.empty() || !one.trusts(timings.implementation)) continue;
    if (implementations.size() == max_tones) {
      ++unshown;
    } else {
      implementations.push_back(
          {&timings, tone_of(implementations.size()), sorted_view(one, timings)});
    }
  }
  if (implementations.empty()) return {};
  std::vector<Plot> plots{distribution(one, implementations, unshown),
                          change_points(implementations), outliers(one, implementations)};
  if (implementations.size() > 1)
    plots.insert(plots.end(), {block_order(implementations), pareto(std::move(implementations))});
  for (Plot& plot : plots) plot.subject = label(one.subject);
  return plots;
}

}  // namespace iron::report
