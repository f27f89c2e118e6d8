#include "measure/report/tuning.h"

#include <algorithm>

#include "measure/records/names.h"
#include "support/text.h"

namespace iron::report {
namespace {

constexpr std::size_t max_plotted_tunings = 24;
constexpr std::size_t max_ids_listed = 10;

void add_winner(const Case& one, const events::Tuned& tuned, TuningRow& row) {
  row.default_config = tune::candidate_id(tuned.default_config);
  row.config = tune::candidate_id(tuned.config);
  row.is_held_out = tuned.held_out;
  row.message = tuned.message;
  if (row.config == row.default_config) {
    row.gain.verdict = "default";
    row.gain.baseline_us = row.gain.candidate_us = usable(tuned.default_us);
  } else if (one.bars(row.config)) {
    row.gain.verdict = "wrong";
  } else {
    row.gain.verdict = to_string(tuned.verdict);
    row.gain.speedup = usable(tuned.speedup);
    row.gain.ci_low = usable(tuned.ci_low);
    row.gain.ci_high = usable(tuned.ci_high);
    row.gain.baseline_us = usable(tuned.default_us);
    row.gain.candidate_us = usable(tuned.time_us);
    row.gain.confidence = tuned.confidence;
    row.gain.pairs = tuned.samples;
  }
}

TuningRow row_of(const Case& one, std::size_t& plotted) {
  TuningRow row{.gain = {one.subject, "default", "winner", "unfinished"},
                .tried = one.candidates.size()};
  std::vector<Timed> timed;
  for (std::size_t i = 0; i < one.candidates.size(); ++i) {
    const events::Candidate& candidate = one.candidates[i];
    const bool is_rejected = candidate.outcome >= tune::Outcome::invalid || one.bars(candidate.id);
    row.rejected += is_rejected ? 1U : 0U;
    row.cached += candidate.cached ? 1U : 0U;
    if (!candidate.baseline.empty()) row.default_config = candidate.baseline;
    if (const auto time_us = usable(candidate.time_us); time_us && !is_rejected)
      timed.push_back({&candidate, *time_us, i + 1});
  }
  if (one.tuned) {
    add_winner(one, *one.tuned, row);
  } else if (!timed.empty()) {
    const auto rank = [](const Timed& own) { return std::pair(own.is_rough(), own.time_us); };
    const Timed& best = *std::ranges::min_element(timed, {}, rank);
    row.config = best.record->id;
    row.gain.candidate_us = best.time_us;
  }
  if (timed.size() > 1 && ++plotted <= max_plotted_tunings) row.plots = tuning_plots(row, timed);
  row.has_plots_left_out = timed.size() > 1 && row.plots.empty();
  return row;
}

}  // namespace

std::vector<TuningRow> tuning_rows(const Run& run) {
  std::vector<TuningRow> rows;
  std::size_t plotted = 0;
  for (const Case& one : run.cases) {
    if (one.tuned || !one.candidates.empty()) rows.push_back(row_of(one, plotted));
  }
  std::ranges::stable_sort(rows, {}, [](const TuningRow& row) {
    return std::pair(row.gain.verdict != "faster", -row.gain.speedup.value_or(0));
  });
  return rows;
}

std::vector<Entry> rejected_candidates(const Run& run) {
  std::vector<Entry> entries;
  for (const Case& one : run.cases) {
    std::map<std::pair<tune::Outcome, std::string>, std::vector<std::string>> by_reason;
    for (const events::Candidate& candidate : one.candidates) {
      if (candidate.outcome >= tune::Outcome::invalid)
        by_reason[{candidate.outcome, candidate.message}].push_back(candidate.id);
    }
    for (auto& [reason, ids] : by_reason) {
      Entry& entry = entries.emplace_back(
          Entry{one.subject, ids[0], std::string(events::name_of(reason.first)), reason.second});
      entry.count = ids.size();
      if (ids.size() > max_ids_listed) {
        ids[max_ids_listed - 1] =
            formatted("and {} more", grouped(ids.size() - max_ids_listed + 1));
        ids.resize(max_ids_listed);
      }
      ids.erase(ids.begin());
      if (!ids.empty()) entry.facts = {{"also", join(ids, "\n")}};
    }
  }
  std::ranges::stable_partition(entries, [](const Entry& one) { return one.kind != "invalid"; });
  return entries;
}

Answer tuning_answer(const std::vector<TuningRow>& rows) {
  const auto count = [&](std::string_view verdict) {
    return static_cast<std::uint64_t>(std::ranges::count_if(
        rows, [&](const TuningRow& row) { return row.gain.verdict == verdict; }));
  };
  if (const ComparisonRow& best = rows.front().gain; best.verdict == "faster" && best.speedup) {
    std::string detail = formatted("On {}, with {}", label(best.subject),
                                   replace_all(rows.front().config, ",", ", "));
    if (best.ci_low && best.ci_high)
      detail += formatted(": {}, a {}", ratio_range(*best.ci_low, *best.ci_high), best.basis());
    if (rows.size() > 1)
      detail += ". It is the largest gain of " + amount(rows.size(), "bench", "benches");
    return {"faster",
            formatted("Tuning made {} {} as fast", best.subject.name,
                      quantity(*best.speedup, Unit::ratio)),
            detail + '.'};
  }
  if (const std::uint64_t unfinished = count("unfinished"); unfinished > 0) {
    return {"inconclusive", "No winner was confirmed",
            formatted("The tuning of {} did not finish. The best time of a search is partly luck.",
                      amount(unfinished, "bench", "benches"))};
  }
  if (count("wrong") > 0) return {"wrong", "A winner was rejected", "A wrong result has no speed."};
  return {"equivalent", "Nothing was shown to beat the default", ""};
}

}  // namespace iron::report
