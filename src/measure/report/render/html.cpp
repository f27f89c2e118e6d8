#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "measure/report/document.h"
#include "measure/report/escape.h"
#include "measure/report/render/style.h"
#include "measure/report/render/svg.h"
#include "support/text.h"

namespace iron::report {
namespace {

// Each part of the page has a size, so that no stream can make one too large to open.
constexpr std::size_t plots_budget = 2'000'000;
constexpr std::size_t table_budget = 500'000;
constexpr std::size_t list_budget = 100'000;

std::string name_text(std::string_view text) { return markup(shortened(one_line(text), 160)); }
std::string long_text(std::string_view text) { return markup(shortened(text, 2000)); }

std::string left_out(std::size_t count) {
  return count == 0 ? ""
                    : formatted(R"(<p class="note">{} more would not fit on this page. )"
                                "<code>iron report -f NAME</code> selects by name.</p>",
                                grouped(count));
}

// Returns as many items as fit, between two tags, and says how many did not.
template <class Items, class Render>
std::string within(std::size_t budget, std::string_view open, const Items& items, Render render,
                   std::string_view close, std::size_t already_left_out = 0) {
  std::string html(open);
  std::size_t shown = 0;
  for (; shown < items.size() && html.size() < budget; ++shown) html += render(items[shown]);
  return html + std::string(close) + left_out(items.size() - shown + already_left_out);
}

std::string section(std::string_view id, std::string_view title, const std::string& body) {
  return formatted("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
}

std::string subject_html(const events::Subject& subject) {
  return formatted("<b>{}</b> <small>{}</small>", name_text(subject.name),
                   name_text(qualifiers(subject)));
}

std::string figure_of(const std::optional<double>& value, Unit unit) {
  return value ? quantity(*value, unit) : "–";
}

std::string answers(const Document& document) {
  std::string counts;
  for (const char* verdict : {"faster", "slower", "equivalent", "inconclusive", "wrong"}) {
    const auto count = static_cast<std::uint64_t>(
        std::ranges::count(document.comparisons, verdict, &ComparisonRow::verdict));
    if (count > 0)
      counts += formatted(R"(<span class="tag {0}">{1} {0}</span> )", verdict, grouped(count));
  }
  const Answer& correctness = document.correctness;
  return formatted(
      R"(<div class="answers"><div class="card" id="speed"><h1>{}</h1><p>{}</p>{}</div>)"
      R"(<a class="card {}" id="correctness" href="#differential"><strong>{}</strong>)"
      "<p>{}</p></a></div>\n",
      long_text(document.speed.text), long_text(document.speed.detail), counts, correctness.tone,
      long_text(correctness.text), long_text(correctness.detail));
}

// The rows share a logarithmic scale with 1 in its middle, and `reach` at its right end.
std::string interval_bar(const ComparisonRow& row, double reach) {
  if (!row.speedup || !row.ci_low || !row.ci_high) return "";
  const auto place = [&](double ratio) { return 50 + 48 * std::log(ratio) / std::log(reach); };
  return formatted(R"(<div class="bar"><u style="left:{:.1f}%;width:{:.1f}%"></u>)"
                   R"(<i style="left:{:.1f}%;width:{:.1f}%"></i></div>)",
                   std::min(50.0, place(*row.speedup)), std::abs(place(*row.speedup) - 50),
                   place(*row.ci_low), std::max(0.0, place(*row.ci_high) - place(*row.ci_low)));
}

std::string comparison_row(const ComparisonRow& row, const std::string& candidate, double reach) {
  std::string times = row.candidate_us ? quantity(*row.candidate_us, Unit::microseconds) : "";
  if (row.candidate_us && row.baseline_us)
    times += formatted(" <small>vs {}</small>", quantity(*row.baseline_us, Unit::microseconds));
  const std::string interval =
      row.ci_low && row.ci_high ? ratio_range(*row.ci_low, *row.ci_high) : "";
  return formatted(R"(<tr class="{0}"><td>{1}<td>{2}<td class="number">{3})"
                   R"(<td class="number" title="{4}"><b>{5}</b> <small>{6}</small><td>{7})"
                   "<td><span class=\"tag\">{0}</span>\n",
                   markup(row.verdict), subject_html(row.subject), candidate, times,
                   markup(row.basis()), figure_of(row.speedup, Unit::ratio), interval,
                   interval_bar(row, reach));
}

// `gain_of` gives a row's comparison, and `describe` the markup that names its candidate.
template <class Row, class GainOf, class Describe>
std::string gains_table(const std::vector<Row>& rows, std::size_t budget, GainOf gain_of,
                        Describe describe) {
  double reach = 1.1;
  for (const Row& row : rows) {
    const ComparisonRow& gain = std::invoke(gain_of, row);
    for (const double ratio :
         {gain.ci_low.value_or(1), gain.speedup.value_or(1), gain.ci_high.value_or(1)})
      reach = std::max({reach, ratio, 1 / ratio});
  }
  return within(
      budget,
      R"(<div class="card flush"><table class="comparisons"><thead><tr><th>Bench<th>Candidate)"
      R"(<th class="number">Time<th class="number">Speed-up<th class="scale">slower · faster)"
      "<th>Verdict<tbody>\n",
      rows,
      [&](const Row& row) {
        return comparison_row(std::invoke(gain_of, row), describe(row), reach);
      },
      "</table></div>");
}

std::string comparisons(const std::vector<ComparisonRow>& rows) {
  if (rows.empty()) return "";
  const std::string table =
      gains_table(rows, table_budget, std::identity(), [](const ComparisonRow& row) {
        return formatted("<b>{}</b> <small>vs {}</small>", name_text(row.candidate),
                         name_text(row.baseline));
      });
  return section("comparisons", "Comparisons",
                 table + R"(<p class="note">A candidate is faster or slower only if its whole )"
                         "interval clears the threshold, and equivalent only if it lies inside. "
                         "A wrong one is not ranked.</p>");
}

std::string bench_row(const BenchRow& row) {
  std::string check = "<small>not checked</small>";
  if (row.correct == true) check = R"(<span class="tag fine">correct</span>)";
  if (row.correct == false)
    check = formatted(R"(<span class="tag wrong">{}wrong</span>)", row.median_us ? "rival " : "");
  return formatted(R"(<tr><td>{}<td class="number">{}<td class="number">{}<td class="number">{})"
                   "<td>{}\n",
                   subject_html(row.subject), figure_of(row.median_us, Unit::microseconds),
                   figure_of(row.gbps, Unit::number), figure_of(row.gflops, Unit::number), check);
}

std::string benches(const std::vector<BenchRow>& rows) {
  if (rows.empty()) return "";
  return section(
      "benches", "Benches",
      within(table_budget,
             R"(<div class="card flush"><table class="benches"><thead><tr><th>Bench)"
             R"(<th class="number">Time<th class="number">GB/s<th class="number">GFLOP/s)"
             "<th>Output<tbody>\n",
             rows, bench_row, "</table></div>"));
}

std::string figures(std::span<const Plot> plots, std::size_t budget) {
  const auto figure = [](const Plot& plot) {
    return formatted("<figure><h3>{}</h3>{}<figcaption>{}</figcaption></figure>\n",
                     name_text(plot.title), to_inline_svg(plot), long_text(plot.caption));
  };
  return within(budget, R"(<div class="figures">)", plots, figure, "</div>");
}

std::string overview(const std::vector<Plot>& plots) {
  const auto end = std::ranges::find_if(plots, [](const Plot& p) { return !p.subject.empty(); });
  if (end == plots.begin()) return "";
  return section("overview", "Overview", figures({plots.begin(), end}, table_budget));
}

std::string folded_figures(std::span<const Plot> plots, bool is_open) {
  return formatted("<details{}><summary>{}</summary>{}</details>\n", is_open ? " open" : "",
                   name_text(plots.front().subject), figures(plots, table_budget));
}

std::string tuning_summary(const TuningRow& row) {
  const auto spaced = [](const std::string& id) { return name_text(replace_all(id, ",", ", ")); };
  std::vector<std::string> notes;
  if (row.gain.speedup) notes.push_back("vs " + spaced(row.default_config));
  if (row.gain.verdict == "unfinished" && !row.config.empty())
    notes.emplace_back("the fastest so far, not confirmed");
  std::vector<std::string> counts{row.is_held_out ? "held out from the search"
                                                  : grouped(row.tried) + " tried"};
  if (row.cached > 0) counts.push_back(grouped(row.cached) + " cached");
  if (row.rejected > 0) counts.push_back(grouped(row.rejected) + " rejected");
  notes.push_back(join(counts));
  if (!row.message.empty()) notes.push_back(name_text(row.message));
  return formatted("<b>{}</b><br><small>{}</small>", spaced(row.config), join(notes, "<br>"));
}

std::string tunings(const std::vector<TuningRow>& rows) {
  if (rows.empty()) return "";
  std::vector<std::span<const Plot>> groups;
  for (const TuningRow& row : rows) {
    if (!row.plots.empty()) groups.emplace_back(row.plots);
  }
  const auto group = [&](std::span<const Plot> plots) {
    return folded_figures(plots, plots.data() == groups.front().data());
  };
  const auto unplotted = std::ranges::count(rows, true, &TuningRow::has_plots_left_out);
  return section(
      "tuning", "Tuning",
      gains_table(rows, table_budget / 2, &TuningRow::gain, tuning_summary) +
          R"(<p class="note">A winner's gain is measured afresh once it is chosen. The plots )"
          "have the search's own, briefer times.</p>" +
          within(plots_budget / 3, "", groups, group, "", static_cast<std::size_t>(unplotted)));
}

std::string samples(const Document& document) {
  std::vector<std::span<const Plot>> groups;
  for (const Plot& plot : document.plots) {
    if (plot.subject.empty()) continue;
    if (groups.empty() || groups.back().front().subject != plot.subject)
      groups.emplace_back(&plot, 0);
    groups.back() = {groups.back().data(), groups.back().size() + 1};
  }
  if (groups.empty()) return "";
  const auto group = [&](std::span<const Plot> plots) {
    return folded_figures(plots, plots.data() == groups.front().data());
  };
  const std::size_t budget = document.tunings.empty() ? plots_budget : plots_budget / 3;
  return section("samples", "Samples",
                 within(budget, "", groups, group, "", document.benches_not_plotted));
}

std::string facts(const std::vector<Fact>& list) {
  const auto fact = [](const Fact& one) {
    return formatted("<dt>{}<dd>{}", name_text(one.name), long_text(one.value));
  };
  return list.empty() ? "" : within(list_budget / 4, "<dl>", list, fact, "</dl>");
}

std::string entries(std::string_view title, std::string_view tone, const std::vector<Entry>& list) {
  if (list.empty()) return "";
  const auto entry = [&](const Entry& one) {
    return formatted(
        R"(<li><span class="tag {}">{}</span> {}{}{}{}{})"
        "\n",
        tone, name_text(one.kind),
        one.implementation.empty() ? "" : "<b>" + name_text(one.implementation) + "</b> in ",
        subject_html(one.subject),
        one.count > 1 ? formatted(" <small>({} times)</small>", grouped(one.count)) : "",
        one.message.empty() ? "" : "<pre>" + long_text(one.message) + "</pre>", facts(one.facts));
  };
  return formatted("<h3>{} <small>{}</small></h3>", title, grouped(list.size())) +
         within(list_budget, R"(<ul class="card flush entries">)", list, entry, "</ul>");
}

std::string counters(std::string_view title, const std::vector<Count>& counts) {
  std::string html = formatted("<h3>{}</h3><ul>", title);
  for (const Count& count : counts) {
    html += formatted("<li{}><b>{}</b> {}", count.value == 0 ? R"( class="none")" : "",
                      grouped(count.value), replace_all(name_text(count.name), "_", " "));
  }
  return html + "</ul>\n";
}

std::string differential(const Differential& seen) {
  return section("differential", "Correctness",
                 R"(<div class="card counters">)" + counters("Outcomes", seen.outcomes) +
                     counters("Corpus", seen.corpus) + counters("Observations", seen.observations) +
                     "</div>" + entries("Counterexamples", "wrong", seen.counterexamples) +
                     entries("Mismatches", "wrong", seen.mismatches) +
                     entries("Findings", "wrong", seen.findings) +
                     entries("Errors", "wrong", seen.errors) +
                     entries("Rejected candidates", "slower", seen.rejected) +
                     entries("Flags", "slower", seen.flags) +
                     entries("Capabilities", "neutral", seen.capabilities) +
                     entries("Expected differences", "neutral", seen.expected_differences));
}

std::string warnings(const std::vector<std::string>& list) {
  const auto item = [](const std::string& text) { return "<li>" + long_text(text); };
  if (list.empty()) return "";
  return formatted(R"(<details class="slower" id="warnings"{}><summary>{}</summary>{}</details>)",
                   list.size() <= 3 ? " open" : "", amount(list.size(), "warning"),
                   within(list_budget, "<ul>", list, item, "</ul>"));
}

}  // namespace

std::string to_html(const Document& document) {
  const std::string environment =
      document.environment.empty()
          ? ""
          : section("environment", "Environment",
                    R"(<div class="card">)" + facts(document.environment) + "</div>");
  return formatted(
      R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Iron report: {}</title>
<style>{}{}</style></head>
<body><header><b>Iron report</b> <span>{}</span></header><main>
{}</main></body></html>
)",
      name_text(document.speed.text), style_sheet("plot"), style_sheet("page"),
      long_text(document.target),
      answers(document) + warnings(document.warnings) + tunings(document.tunings) +
          comparisons(document.comparisons) +
          (document.comparisons.empty() ? benches(document.benches) + overview(document.plots)
                                        : overview(document.plots) + benches(document.benches)) +
          differential(document.differential) + samples(document) + environment);
}

}  // namespace iron::report
