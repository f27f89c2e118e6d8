#include "measure/timing/scoreboard.h"

#include <iron/measure/generator.h>

#include <algorithm>

#include "measure/stats/widen.h"
#include "support/text.h"

namespace iron::measure {

using State = Standing::State;

Scoreboard::Scoreboard(const Contest& contest, const ObservationSink& sink)
    : contest_(&contest), sink_(&sink), corpus_{contest.subject} {
  for (const Contender& contender : contest.contenders)
    standings_.emplace_back().name = contender.name;
}

bool Scoreboard::is_in(std::size_t contender) const {
  return standings_[contender].state == State::measured;
}

std::vector<std::size_t> Scoreboard::field() const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < standings_.size(); ++i) {
    if (is_in(i)) found.push_back(i);
  }
  return found;
}

void Scoreboard::judge(std::size_t contender, std::uint64_t dataset,
                       std::vector<events::Validation> judgements) {
  if (judgements.empty()) return;
  Standing& standing = standings_[contender];
  for (events::Validation& judgement : judgements) {
    judgement.subject = contest_->subject;
    judgement.implementation = standing.name;
    judgement.dataset = dataset;
    (*sink_)(judgement);
  }

  const auto put_out = [&](State state, const events::Validation& cause) {
    standing.state = state;
    standing.message = cause.message;
    standing.times_us.clear();
  };
  const auto with = [&](Outcome outcome) {
    return std::ranges::find(judgements, outcome, &events::Validation::outcome);
  };
  ++corpus_.total;
  const auto failure = std::ranges::find(judgements, false, &events::Validation::passed);
  if (const auto refusal = with(Outcome::unsupported); refusal != judgements.end()) {
    ++corpus_.unsupported;
    put_out(State::unsupported, *refusal);
  } else if (failure != judgements.end()) {
    ++corpus_.failed;
    put_out(State::wrong, *failure);
  } else if (with(Outcome::expected_difference) != judgements.end()) {
    ++corpus_.expected_differences;
  } else {
    ++corpus_.passed;
  }
}

void Scoreboard::add_time(std::size_t contender, double time_us) {
  if (is_in(contender)) standings_[contender].times_us.push_back(time_us);
}

std::span<const double> Scoreboard::last_times(std::size_t contender, std::size_t count) const {
  return std::span(standings_[contender].times_us).last(count);
}

void Scoreboard::give_up(const std::string& reason) {
  cut_short_ = "sampling ended early, as a block stayed invalid: " + reason;
}

events::Comparison Scoreboard::compare(const Standing& baseline, const Standing& candidate) const {
  const Protocol& protocol = contest_->protocol;
  events::Comparison result;
  result.subject = contest_->subject;
  result.baseline = baseline.name;
  result.candidate = candidate.name;
  result.confidence = protocol.confidence;
  result.threshold = protocol.threshold;
  result.message = cut_short_;
  if (candidate.state == State::wrong) {
    result.verdict = Verdict::wrong;
    result.message = candidate.message;
  } else if (candidate.state == State::unsupported) {
    result.message = formatted("{} does not support this input", candidate.name);
  } else if (baseline.state != State::measured) {
    result.message = baseline.state == State::wrong ? "the baseline is wrong"
                                                    : "the baseline does not support this input";
  }
  if (!baseline.summary) return result;
  result.baseline_us = baseline.summary->median;
  if (!candidate.summary) return result;
  result.candidate_us = candidate.summary->median;

  const stats::Interval baseline_fences =
      stats::outlier_fences(baseline.times_us, protocol.outliers);
  const stats::Interval candidate_fences =
      stats::outlier_fences(candidate.times_us, protocol.outliers);
  std::vector<double> before;
  std::vector<double> after;
  for (std::size_t i = 0; i < baseline.times_us.size(); ++i) {
    if (!baseline_fences.contains(baseline.times_us[i]) ||
        !candidate_fences.contains(candidate.times_us[i]))
      continue;
    before.push_back(baseline.times_us[i]);
    after.push_back(candidate.times_us[i]);
  }
  result.samples = before.size();
  if (result.message.empty() && before.size() < stats::least_samples(protocol.confidence))
    result.message = "too few pairs are left for a verdict";
  if (before.empty()) return result;

  stats::PairedComparison paired = stats::compare_paired(
      before, after, protocol.threshold,
      {derive_seed(contest_->seed, "bootstrap", 0), protocol.resamples, protocol.confidence});
  // Under an outlier policy, each side's median is of more samples than these pairs.
  stats::widen_to_hold(paired, baseline.summary->median, candidate.summary->median,
                       protocol.threshold, protocol.confidence);
  result.speedup = paired.speedup;
  result.ci_low = paired.speedup_interval.low;
  result.ci_high = paired.speedup_interval.high;
  result.verdict = paired.verdict;
  return result;
}

Standings Scoreboard::conclude() {
  for (Standing& standing : standings_) {
    if (standing.state == State::measured) standing.message = cut_short_;
    if (!standing.times_us.empty())
      standing.summary =
          stats::summarize(stats::filter_outliers(standing.times_us, contest_->protocol.outliers));
    if (corpus_.total == 0) continue;
    const bool supported = standing.state != State::unsupported;
    (*sink_)(events::Capability{contest_->subject, standing.name, supported,
                                supported ? "" : standing.message});
  }
  if (corpus_.total > 0) (*sink_)(corpus_);

  Standings result{standings_, {}};
  for (std::size_t i = 1; i < standings_.size(); ++i)
    (*sink_)(result.comparisons.emplace_back(compare(standings_.front(), standings_[i])));
  return result;
}

}  // namespace iron::measure
