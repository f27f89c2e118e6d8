#include <algorithm>

#include "measure/report/plots/plots.h"
#include "support/text.h"

namespace iron::report {
namespace {

constexpr std::size_t max_rows = 16;
constexpr std::size_t max_columns = 5;
constexpr std::size_t max_dots = 400;

using Parts = std::vector<std::string>;

// An axis has little room, so its labels leave out each part that all of them share.
std::vector<std::string> distinguished(const std::vector<Parts>& rows) {
  std::vector<Parts> kept(rows.size());
  for (std::size_t part = 0; part < rows.front().size(); ++part) {
    const auto differs = [&](const Parts& row) { return row[part] != rows.front()[part]; };
    if (std::ranges::none_of(rows, differs)) continue;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!rows[i][part].empty()) kept[i].push_back(rows[i][part]);
    }
  }
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < rows.size(); ++i)
    labels.push_back(kept[i].empty() ? rows[i].front() : join(kept[i], " "));
  return labels;
}

// Returns an item's index, adding it if it is new and there is room.
template <class Item>
std::optional<double> place(std::vector<Item>& items, const Item& item, std::size_t most) {
  const auto index = static_cast<std::size_t>(std::ranges::find(items, item) - items.begin());
  if (index == most) return std::nullopt;
  if (index == items.size()) items.push_back(item);
  return static_cast<double>(index);
}

std::string share_shown(std::size_t shown, std::size_t total) {
  return shown == total ? "" : formatted(" It shows {} of {}.", grouped(shown), grouped(total));
}

void add_point(Plot& plot, const Series& kind, const Point& point) {
  auto series = std::ranges::find_if(plot.series, [&](const Series& other) {
    return other.tone == kind.tone && other.name == kind.name && other.mark == kind.mark;
  });
  if (series == plot.series.end()) series = plot.series.insert(series, kind);
  series->points.push_back(point);
}

void add_intervals(const std::vector<ComparisonRow>& all, std::vector<Plot>& plots) {
  std::vector<const ComparisonRow*> rows;
  for (const ComparisonRow& row : all) {
    if (row.has_interval()) rows.push_back(&row);
  }
  if (rows.empty()) return;
  Plot plot{PlotKind::intervals,
            "Intervals",
            {},
            {},
            {"speed-up over the baseline", Unit::ratio, true},
            {}};
  std::vector<Parts> names;
  double threshold = rows.front()->threshold;
  for (const ComparisonRow* row : thinned(rows, max_rows)) {
    const events::Subject& subject = row->subject;
    add_point(plot, {row->verdict, Mark::ranges, row->verdict},
              {row->speedup.value_or(1), static_cast<double>(names.size()),
               formatted("{} in {}", row->candidate, label(subject)), row->ci_low, row->ci_high});
    names.push_back({row->candidate, subject.name, subject.dtype, subject.shape, subject.device});
    threshold = std::min(threshold, row->threshold);
  }
  plot.y.categories = distinguished(names);
  plot.bands = {{true, 1, 1}};
  plot.caption = "Each candidate's speed-up, and how sure it is.";
  if (threshold > 0 && threshold < 100) {
    plot.bands.push_back({true, 1 / (1 + threshold / 100), 1 / (1 - threshold / 100)});
    plot.caption += formatted(" The band is the threshold of {}%.", threshold);
  }
  plot.caption += share_shown(names.size(), rows.size());
  plots.push_back(std::move(plot));
}

struct Cell {
  Parts row;
  std::string column;
  double value;
  std::string tone;
};

void add_heatmap(Plot plot, const std::vector<Cell>& cells, std::vector<Plot>& plots) {
  if (cells.size() < 2) return;
  std::vector<Parts> rows;
  std::set<std::pair<double, double>> filled;
  for (const Cell& cell : cells) {
    if (rows.size() == max_rows && !place(rows, cell.row, max_rows)) continue;
    const auto x = place(plot.x.categories, cell.column, max_columns);
    const auto y = x ? place(rows, cell.row, max_rows) : std::nullopt;
    if (x && y && filled.emplace(*x, *y).second)
      add_point(plot, {"", Mark::cells, cell.tone}, {.x = *x, .y = *y, .value = cell.value});
  }
  if (plot.x.categories.size() == 1 && plot.value_unit == Unit::number)
    return;  // The table says as much.
  plot.y.categories = distinguished(rows);
  plot.caption += share_shown(filled.size(), cells.size());
  plots.push_back(std::move(plot));
}

void add_heatmaps(const Run& run, const Document& document, std::vector<Plot>& plots) {
  // The run's order keeps a sweep's sizes in theirs.
  std::vector<const ComparisonRow*> rows;
  for (const ComparisonRow& row : document.comparisons) rows.push_back(&row);
  std::ranges::stable_sort(rows, {},
                           [&](const ComparisonRow* row) { return run.find(row->subject); });
  std::vector<Cell> speedups;
  for (const ComparisonRow* row : rows) {
    const auto& [name, dtype, device, shape] = row->subject;
    if (row->speedup)
      speedups.push_back(
          {{name, dtype, shape, device}, row->candidate, *row->speedup, row->verdict});
  }
  add_heatmap({PlotKind::heatmap,
               "Speed-up by candidate",
               {},
               "Over each bench's baseline, in the colour of the verdict.",
               {"candidate"},
               {},
               Unit::ratio},
              speedups, plots);

  std::vector<Cell> rates;
  for (const BenchRow& row : document.benches) {
    const auto& [name, dtype, device, shape] = row.subject;
    if (row.gbps) rates.push_back({{name, shape, device}, dtype, *row.gbps, tone_of(0)});
  }
  add_heatmap({PlotKind::heatmap,
               "Bandwidth by dtype",
               {},
               "In GB/s, from the median time.",
               {"dtype"},
               {}},
              rates, plots);
}

void add_roofline(const events::Roofline& roof, const std::vector<BenchRow>& benches,
                  std::vector<Plot>& plots) {
  if (!usable(roof.gbps) || !usable(roof.gflops)) return;
  Plot plot{PlotKind::roofline,
            "Roofline of " + roof.device,
            {},
            formatted("The measured ceilings are {} GB/s and {} GFLOP/s. Work that fits in a cache "
                      "can pass the first. Only a bench that states its flops has a dot.",
                      quantity(roof.gbps, Unit::number), quantity(roof.gflops, Unit::number)),
            {"FLOP per byte", Unit::number, true},
            {"GFLOP/s", Unit::number, true}};
  const double ridge = roof.gflops / roof.gbps;
  double least = ridge / 8;
  double most = ridge * 4;
  std::vector<std::string> names;
  std::size_t dots = 0;
  for (const BenchRow& row : benches) {
    if (row.subject.device != roof.device || !row.gbps || !row.gflops || ++dots > max_dots)
      continue;
    const double intensity = *row.gflops / *row.gbps;
    least = std::min(least, intensity / 2);
    most = std::max(most, intensity * 2);
    const auto index = place(names, row.subject.name, max_tones);
    add_point(plot,
              index
                  ? Series{row.subject.name, Mark::dots, tone_of(static_cast<std::size_t>(*index))}
                  : Series{"others", Mark::dots, "neutral"},
              {intensity, *row.gflops, label(row.subject)});
  }
  plot.caption += share_shown(std::min(dots, max_dots), dots);
  plot.series.insert(plot.series.begin(),
                     {"",
                      Mark::line,
                      "neutral",
                      {{least, least * roof.gbps}, {ridge, roof.gflops}, {most, roof.gflops}}});
  plots.push_back(std::move(plot));
}

}  // namespace

std::vector<Plot> overview_plots(const Run& run, const Document& document) {
  std::vector<Plot> plots;
  add_intervals(document.comparisons, plots);
  std::set<std::string> devices;
  for (const events::Roofline& roof : run.rooflines) {
    if (devices.size() < max_rows && devices.insert(roof.device).second)
      add_roofline(roof, document.benches, plots);
  }
  std::ranges::move(scaling_plots(run), std::back_inserter(plots));
  add_heatmaps(run, document, plots);
  return plots;
}

}  // namespace iron::report
