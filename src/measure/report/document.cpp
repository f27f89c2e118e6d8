#include "measure/report/document.h"

#include <algorithm>

#include "measure/records/records.h"
#include "measure/records/tally.h"
#include "measure/report/plots/plots.h"
#include "measure/report/tuning.h"
#include "support/text.h"

namespace iron::report {
namespace {

constexpr std::size_t max_plotted_benches = 100;

ComparisonRow row_of(const Case& one, const events::Comparison& pair) {
  ComparisonRow row{one.subject, pair.baseline, pair.candidate,
                    std::string(to_string(pair.verdict))};
  if (one.is_wrong() && (one.wrong.empty() || one.wrong.contains(pair.baseline) ||
                         one.wrong.contains(pair.candidate)))
    row.verdict = "wrong";
  if (row.verdict == "wrong") return row;
  row.speedup = usable(pair.speedup);
  row.ci_low = usable(pair.ci_low);
  row.ci_high = usable(pair.ci_high);
  row.baseline_us = usable(pair.baseline_us);
  row.candidate_us = usable(pair.candidate_us);
  row.confidence = pair.confidence;
  row.threshold = pair.threshold;
  row.pairs = pair.samples;
  row.is_too_noisy = events::is_too_noisy(pair);
  return row;
}

BenchRow row_of(const Case& one, const events::Bench& bench) {
  if (!one.findings.empty() || (one.is_wrong() && !one.trusts(one.own_name())))
    return {one.subject, false};
  return {one.subject, bench.correct, usable(bench.median_us ? bench.median_us : bench.mean_us),
          usable(bench.iron_gbps), usable(bench.gflops)};
}

void add_rows(const Run& run, Document& document) {
  for (const Case& one : run.cases) {
    for (const events::Comparison& pair : one.comparisons)
      document.comparisons.push_back(row_of(one, pair));
    for (const events::Bench& bench : one.benches) document.benches.push_back(row_of(one, bench));
  }
  std::ranges::stable_sort(document.comparisons, {}, [](const ComparisonRow& row) {
    return std::pair(row.verdict == "wrong", -row.speedup.value_or(0));
  });
}

void add_plots(const Run& run, Document& document) {
  document.plots = overview_plots(run, document);
  std::size_t plotted = 0;
  for (const Case& one : run.cases) {
    if (plotted == max_plotted_benches) {
      document.benches_not_plotted += one.timings.empty() ? 0U : 1U;
      continue;
    }
    std::vector<Plot> plots = sample_plots(one);
    plotted += plots.empty() ? 0U : 1U;
    std::ranges::move(plots, std::back_inserter(document.plots));
  }
}

// The headline names the winner, so a slower candidate's ratios are turned over.
Answer winner(const ComparisonRow& row, std::size_t comparisons) {
  const bool is_faster = row.verdict == "faster";
  const auto gain = [&](double speedup) { return is_faster ? speedup : 1 / speedup; };
  std::string detail = formatted("On {}", label(row.subject));
  if (row.ci_low && row.ci_high) {
    const auto [low, high] = std::minmax({gain(*row.ci_low), gain(*row.ci_high)});
    detail += formatted(": {}, a {}", ratio_range(low, high), row.basis());
  }
  if (comparisons > 1) {
    detail += (is_faster ? ". It is the largest gain of " : ". No candidate gained in ") +
              amount(comparisons, "comparison");
  }
  return {row.verdict,
          formatted("{} is {} {}", is_faster ? row.candidate : row.baseline,
                    row.speedup ? quantity(gain(*row.speedup), Unit::ratio) + " as fast as"
                                : "faster than",
                    is_faster ? row.baseline : row.candidate),
          detail + '.'};
}

// What fails `iron bench --against`. A rival that is slower than the other checkout does not.
bool is_regression(const ComparisonRow& row) {
  return row.baseline == events::other_checkout && row.candidate == events::own_implementation &&
         row.verdict == "slower";
}

std::uint64_t count_regressions(const Document& document) {
  return static_cast<std::uint64_t>(std::ranges::count_if(document.comparisons, is_regression));
}

std::optional<Answer> regression_answer(const Document& document) {
  const ComparisonRow* worst = nullptr;
  for (const ComparisonRow& row : document.comparisons) {  // They run from fastest to slowest.
    if (is_regression(row)) worst = &row;
  }
  if (worst == nullptr) return std::nullopt;
  const std::uint64_t count = count_regressions(document);
  return Answer{
      "slower", amount(count, "regression") + " against the other checkout",
      formatted("{} {}. {}", count > 1 ? "At worst, this one is" : "This one is",
                worst->speedup ? quantity(1 / *worst->speedup, Unit::ratio) + " as slow" : "slower",
                winner(*worst, 1).detail)};
}

Answer speed_answer(const Run& run, const Document& document) {
  if (const auto regression = regression_answer(document)) return *regression;
  if (!document.tunings.empty()) return tuning_answer(document.tunings);
  const std::vector<ComparisonRow>& rows = document.comparisons;
  // In this order, the first that is slower is the baseline's nearest rival.
  for (const std::string_view verdict : {"faster", "slower"}) {
    const auto found = std::ranges::find(rows, verdict, &ComparisonRow::verdict);
    if (found != rows.end()) return winner(*found, rows.size());
  }
  const auto any = [&](std::string_view verdict) {
    return std::ranges::count(rows, verdict, &ComparisonRow::verdict) > 0;
  };
  if (any("inconclusive"))
    return {"inconclusive", "No clear winner",
            "An interval that crosses the threshold settles nothing. More samples may."};
  if (any("equivalent"))
    return {"equivalent", "No difference that matters", "The intervals lie inside the threshold."};
  if (any("wrong")) return {"wrong", "Nothing can be ranked", "A wrong result has no speed."};
  const auto timed = static_cast<std::uint64_t>(std::ranges::count_if(
      document.benches, [](const BenchRow& row) { return row.median_us.has_value(); }));
  if (timed > 0) {
    return {"neutral", formatted("{} timed, and none compared", amount(timed, "bench", "benches")),
            "Give a bench a rival with .versus, or compare two runs with iron diff."};
  }
  return {"neutral",
          run.tests.empty() ? "No timing results"
                            : amount(run.tests.size(), "test") + ", and no timings",
          ""};
}

Answer failures_answer(const Differential& seen) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> counts;
  std::vector<std::string> names;
  // An implementation that fails several oracles is one wrong result.
  const auto add = [&](const std::vector<Entry>& entries, std::string_view what, bool merge) {
    std::set<std::string> distinct;
    for (const Entry& entry : entries) {
      const std::string name = (entry.implementation.empty() ? "" : entry.implementation + " in ") +
                               label(entry.subject);
      if (distinct.insert(name).second) names.push_back(name);
    }
    if (!entries.empty()) counts.push_back(amount(merge ? distinct.size() : entries.size(), what));
  };
  add(seen.mismatches, "wrong result", true);
  add(seen.findings, "finding", false);
  add(seen.errors, "error", false);
  if (counts.empty()) add(seen.counterexamples, "counterexample", false);
  if (names.size() > most_named) {
    names[most_named - 1] = formatted("and {} more", grouped(names.size() - most_named + 1));
    names.resize(most_named);
  }
  return {"wrong", join(counts), join(names, "; ") + ". What is wrong is not ranked."};
}

// Tuning is there to turn such candidates away, so they are no failure of the run.
std::optional<Answer> rejections_answer(const std::vector<Entry>& rejected) {
  std::map<std::string, std::uint64_t> by_outcome;
  std::uint64_t total = 0;
  for (const Entry& entry : rejected) {
    by_outcome[entry.kind] += entry.count;
    total += entry.count;
  }
  if (total == 0) return std::nullopt;
  std::vector<std::string> counts;
  for (const auto& [outcome, count] : by_outcome)
    counts.push_back(formatted("{} {}", grouped(count), outcome));
  return Answer{"slower", amount(total, "candidate was", "candidates were") + " rejected",
                join(counts) + ". None of them is ranked."};
}

Answer correctness_answer(const Run& run, const Document& document) {
  if (Answer failures = failures_answer(document.differential); !failures.text.empty())
    return failures;
  if (const std::uint64_t regressions = count_regressions(document); regressions > 0) {
    return {"slower", amount(regressions, "regression"),
            "No output was wrong, but being slower than the other checkout fails the run."};
  }
  if (const auto noisy = static_cast<std::uint64_t>(
          std::ranges::count_if(document.comparisons, &ComparisonRow::is_too_noisy));
      noisy > 0) {
    return {"slower", amount(noisy, "bench was", "benches were") + " too noisy",
            "No output was wrong, but a time that may have doubled fails the run."};
  }
  if (const auto rejections = rejections_answer(document.differential.rejected)) return *rejections;
  if (run.is_unfinished())
    return {"slower", "The run did not finish", "Nothing was wrong as far as it went."};
  const auto benches = [&](std::optional<bool> correct) {
    return static_cast<std::uint64_t>(
        std::ranges::count(document.benches, correct, &BenchRow::correct));
  };
  std::uint64_t checks = std::max(run.checks_passed, run.tests.size() + benches(true));
  for (const TuningRow& row : document.tunings) checks += row.tried;
  if (checks == 0)
    return {"neutral", "No output was checked",
            "Nothing failed, but no result was compared with another."};
  const std::uint64_t unchecked = benches(std::nullopt);
  return {"fine", "Nothing was wrong",
          formatted("{} passed.{}", amount(checks, "check"),
                    unchecked == 0 ? ""
                                   : formatted(" {} nothing to check against.",
                                               amount(unchecked, "bench had", "benches had")))};
}

void add_environment(const Run& run, Document& document) {
  std::set<std::pair<std::string, std::string>> shown;
  const auto add = [&](const std::string& name, const std::string& value) {
    const bool is_new = !value.empty() && shown.emplace(name, value).second;
    if (is_new) document.environment.push_back({name, value});
    return is_new;
  };
  std::vector<std::string> targets;
  for (const events::Device& device : run.devices) {
    if (add("device " + device.name, device.description))
      targets.push_back(device.name + ": " + device.description);
  }
  for (const events::Environment& place : run.environments) {
    if (run.devices.empty() && add("device " + place.device, place.hardware))
      targets.push_back(place.device + ": " + place.hardware);
    for (const auto& [name, value] :
         std::vector<Fact>{{"driver", place.driver},
                           {"processor", place.cpu},
                           {"cores", place.cores == 0 ? "" : std::to_string(place.cores)},
                           {"system", place.os},
                           {"architecture", place.architecture},
                           {"compiler", place.compiler},
                           {"flags", place.flags},
                           {"host", place.hostname},
                           {"time", place.timestamp},
                           {"revision", place.revision},
                           {"run", place.run_id}}) {
      add(name, value);
    }
    if (document.run_id.empty()) document.run_id = place.run_id;
  }
  if (run.first_protocol) {
    std::vector<std::string> settings;
    for (const auto& [key, value] : run.first_protocol->settings)
      settings.push_back(formatted("{}={}", key, value));
    add("first bench's policies", join(settings, " "));
  }
  document.target = join(targets, "; ");
}

void add_warnings(const Run& run, Document& document) {
  if (run.is_unfinished())
    document.warnings.emplace_back("The run was cut short, so results may be missing.");
  std::ranges::copy(run.shards.problems(), std::back_inserter(document.warnings));
  if (const std::uint64_t runs = run.shards.runs(); runs > 1) {
    document.warnings.push_back(
        formatted("The stream joins {} runs, whose samples are plotted together{}.", runs,
                  run.machines.are_mixed() ? " if their machines are alike" : ""));
  }
  std::ranges::copy(run.machines.warnings(), std::back_inserter(document.warnings));
  std::set<std::string> shown;
  for (const events::Warning& warning : run.warnings) {
    const std::string& name = warning.subject.name;
    const std::string text = (name.empty() ? "" : name + ": ") + warning.message;
    if (shown.insert(text).second) document.warnings.push_back(text);
  }
}

}  // namespace

std::string ComparisonRow::basis() const {
  return formatted("{} interval{}", confidence > 0 ? formatted("{}%", confidence) : "confidence",
                   pairs > 0 ? " from " + amount(pairs, "pair") : "");
}

std::vector<const Plot*> Document::all_plots() const {
  std::vector<const Plot*> all;
  for (const Plot& plot : plots) all.push_back(&plot);
  for (const TuningRow& row : tunings) {
    for (const Plot& plot : row.plots) all.push_back(&plot);
  }
  return all;
}

Document make_document(const Run& run) {
  Document document;
  add_rows(run, document);
  document.tunings = tuning_rows(run);
  add_plots(run, document);
  add_environment(run, document);
  add_warnings(run, document);
  document.differential = make_differential(run);
  document.speed = speed_answer(run, document);
  document.correctness = correctness_answer(run, document);
  return document;
}

}  // namespace iron::report
