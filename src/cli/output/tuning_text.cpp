#include "cli/output/tuning_text.h"

#include <utility>

#include "cli/output/bench_table.h"
#include "measure/records/names.h"
#include "support/text.h"

namespace iron::cli {

using tune::Outcome;

std::string config_text(const Constants& config) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : config.entries())
    parts.push_back(formatted("{}={}", name, value.to_string()));
  return printable_name(join(parts, " "));
}

std::string candidate_row(const events::Candidate& candidate, const Terminal& terminal) {
  const Style style = candidate.outcome >= Outcome::wrong ? Style::red : Style::dim;
  std::string row = formatted("{} {:>11} {:>7}  {}{}",
                              terminal.styled(style, padded(events::name_of(candidate.outcome), 7)),
                              duration_text(candidate.time_us),
                              candidate.speedup ? formatted("{:.2f}x", *candidate.speedup) : "",
                              config_text(candidate.config),
                              candidate.cached ? terminal.styled(Style::dim, " (cached)") : "");
  if (!candidate.message.empty())
    row += "\n            " + printable_name(split(candidate.message, '\n').front());
  return row;
}

std::string TuningTally::key_of(const events::Subject& subject) {
  return join({subject.name, subject.dtype, subject.device, subject.shape}, "\n");
}

bool TuningTally::add(const events::Candidate& candidate) {
  Counts& counts = benches_[key_of(candidate.subject)];
  counts.outcomes[candidate.id] = candidate.outcome;
  counts.cached += candidate.cached ? 1 : 0;
  const bool is_best = candidate.speedup > counts.best;
  if (is_best) counts.best = candidate.speedup.value_or(0);
  return candidate.outcome >= Outcome::wrong || (is_best && !candidate.cached);
}

std::string TuningTally::progress(const events::Subject& subject) const {
  const auto found = benches_.find(key_of(subject));
  if (found == benches_.end()) return "";
  return formatted("{} tried, best {:.2f}x", found->second.outcomes.size(), found->second.best);
}

std::string TuningTally::conclude(const events::Tuned& tuned, const Terminal& terminal) {
  std::string text = config_text(tuned.config) + '\n';
  if (config_text(tuned.config) == config_text(tuned.default_config)) {
    text += formatted("the default stands, at {}", trim(duration_text(tuned.time_us)));
    if (!tuned.message.empty()) text += ": " + printable_name(tuned.message);
  } else {
    const bool is_faster = tuned.verdict == events::Verdict::faster;
    text +=
        formatted("{}: {:.3f}x [{:.3f}, {:.3f}] the speed of the default, {} against {}",
                  terminal.styled(is_faster ? Style::green : Style::dim, to_string(tuned.verdict)),
                  tuned.speedup, tuned.ci_low, tuned.ci_high, trim(duration_text(tuned.time_us)),
                  trim(duration_text(tuned.default_us)));
  }
  const Counts counts = std::exchange(benches_[key_of(tuned.subject)], {});
  std::map<Outcome, std::uint64_t> by_outcome;
  for (const auto& [id, outcome] : counts.outcomes) ++by_outcome[outcome];
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : by_outcome)
    parts.push_back(formatted("{} {}", count, events::name_of(outcome)));
  if (counts.cached > 0) parts.push_back(formatted("{} cached", counts.cached));
  if (tuned.held_out) return text + "\nthe search never saw this one";
  return formatted("{}\n{} tried, of {} ({})", text, tuned.tried, counted(tuned.points, "point"),
                   join(parts));
}

}  // namespace iron::cli
