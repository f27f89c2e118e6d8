#include <iron/tune/score.h>

#include <algorithm>

#include "measure/report/plots/plots.h"
#include "measure/report/tuning.h"
#include "support/text.h"

namespace iron::report {
namespace {

constexpr std::size_t max_candidate_dots = 200;

// A rough time this far beyond every full one would flatten the rest.
constexpr double max_reach = 4;

// They go first, so that the rest is drawn over them.
template <class Place>
void add_clouds(std::vector<Timed> timed, const Place& place, Plot& plot) {
  double slowest_us = 0;
  for (const Timed& one : timed)
    slowest_us = std::max(slowest_us, one.is_rough() ? 0 : one.time_us);
  const std::size_t far = std::erase_if(timed, [&](const Timed& one) {
    return slowest_us > 0 && one.time_us > max_reach * slowest_us;
  });
  if (far > 0) plot.caption += formatted(" {} too slow to show.", amount(far, "is", "are"));
  Series full{"timed", Mark::cloud, tone_of(0)};
  Series rough{"dropped early", Mark::cloud, "neutral"};
  for (const Timed& one : thinned(timed, max_candidate_dots))
    (one.is_rough() ? rough : full).points.push_back({place(one), one.time_us});
  plot.series.insert(plot.series.begin(), {std::move(full), std::move(rough)});
  if (timed.size() > max_candidate_dots) plot.caption += " The faint dots are a sample.";
}

template <class Place>
void add_marks(const TuningRow& row, const std::vector<Timed>& timed, const Place& place,
               Plot& plot) {
  const bool has_winner = row.gain.speedup.has_value();
  for (const Timed& one : timed) {
    const Point point{place(one), one.time_us, one.record->id};
    if (one.record->id == row.default_config) {
      plot.series.push_back({"default", Mark::rings, tone_of(3), {point}});
    } else if (has_winner && one.record->id == row.config) {
      plot.series.push_back({"winner", Mark::dots, "faster", {point}});
    }
  }
}

Plot pareto(const TuningRow& row, const std::vector<Timed>& timed) {
  Plot plot{PlotKind::pareto,
            "Time against memory",
            label(row.gain.subject),
            "No candidate that was timed in full is both faster and smaller than one on the line.",
            {"memory", Unit::bytes},
            {"time", Unit::microseconds, true}};
  const std::uint64_t first = timed[0].record->memory_bytes;
  const bool is_level = std::ranges::all_of(
      timed, [&](const Timed& one) { return one.record->memory_bytes == first; });
  if (is_level) {
    plot.x.categories = {tick_label(static_cast<double>(first), Unit::bytes)};
    plot.caption = "Every candidate takes the same memory, so the fastest is the whole frontier.";
  }
  const auto place = [&](const Timed& one) {
    return is_level ? 0 : static_cast<double>(one.record->memory_bytes);
  };
  std::vector<tune::Score> scores;
  for (const Timed& one : timed) {
    if (!one.is_rough()) scores.push_back({one.record->id, one.time_us, place(one)});
  }
  Series& line = plot.series.emplace_back(Series{"frontier", Mark::path, tone_of(1)});
  for (const tune::Score& score : thinned(tune::pareto_frontier(scores), max_candidate_dots))
    line.points.push_back({score.secondary, score.primary, score.id});
  add_clouds(timed, place, plot);
  add_marks(row, timed, place, plot);
  return plot;
}

Plot progress(const TuningRow& row, const std::vector<Timed>& timed) {
  Plot plot{PlotKind::progress,
            "Best time so far",
            label(row.gain.subject),
            "If the line still falls at its end, a larger budget may find more. A rejected "
            "candidate takes a turn, and has no dot.",
            {"candidates tried"},
            {"time", Unit::microseconds, true}};
  const auto place = [](const Timed& one) { return static_cast<double>(one.turn); };
  std::vector<Point> records;
  for (const Timed& one : timed) {
    if (!one.is_rough() && (records.empty() || one.time_us < records.back().y))
      records.push_back({place(one), one.time_us});
  }
  std::vector<Point> steps;
  for (const Point& point : thinned(std::move(records), max_candidate_dots / 2)) {
    if (!steps.empty()) steps.push_back({point.x, steps.back().y});
    steps.push_back(point);
  }
  if (!steps.empty()) steps.push_back({static_cast<double>(row.tried), steps.back().y});
  plot.series.push_back({"best", Mark::line, tone_of(1), std::move(steps)});
  add_clouds(timed, place, plot);
  add_marks(row, timed, place, plot);
  return plot;
}

}  // namespace

std::vector<Plot> tuning_plots(const TuningRow& row, const std::vector<Timed>& timed) {
  std::vector<Plot> plots;
  if (auto heatmap = tuning_heatmap(row, timed)) plots.push_back(std::move(*heatmap));
  plots.push_back(pareto(row, timed));
  plots.push_back(progress(row, timed));
  return plots;
}

}  // namespace iron::report
