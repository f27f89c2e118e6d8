#include "measure/search/trials.h"

#include <algorithm>
#include <cmath>

#include "measure/records/names.h"
#include "measure/records/trials.h"
#include "measure/search/limits.h"
#include "support/errors.h"

namespace iron::tune {

void Trials::keep(std::size_t which, Trial trial) {
  const std::string id = candidate_id(trial.candidate);
  if (trial.outcome >= Outcome::wrong) barred_.insert(id);
  OfCase& of_this = by_case_[which];
  const bool is_wanted =
      id == candidate_id(cases_[which].baseline) || cases_[which].space.is_valid(trial.candidate);
  const auto known = of_this.trials.find(id);
  const bool is_new = known == of_this.trials.end();
  if (!is_wanted || (!is_new && !events::supersedes(trial.outcome, known->second.outcome))) return;
  if (!is_new) of_this.by_time.erase({known->second.time_us.value_or(0), id});
  if (trial.outcome >= Outcome::invalid) trial.time_us.reset();
  if (trial.time_us) of_this.by_time.emplace(*trial.time_us, id);
  of_this.trials.insert_or_assign(id, std::move(trial));
}

void Trials::check_baseline(std::size_t which) const {
  const Trial* trial = find(which, cases_[which].baseline);
  if (trial == nullptr || trial->outcome < Outcome::invalid) return;
  throw Error(
      Error::Kind::finding,
      formatted("the default, {}, is the measure of the rest, and its outcome is '{}': {}",
                candidate_id(trial->candidate), events::name_of(trial->outcome), trial->message));
}

void Trials::recall(std::size_t which) {
  std::vector<Trial> trials = application_->recall(which);
  const std::string baseline = candidate_id(cases_[which].baseline);
  const auto own = std::ranges::find_if(trials, [&](const Trial& trial) {
    return trial.outcome == Outcome::ok && candidate_id(trial.candidate) == baseline;
  });
  const double reference = own == trials.end() ? 0 : own->time_us.value_or(0);
  for (Trial& trial : trials) {
    // Each run, and each shard, has timed the baseline for itself.
    if (reference > 0 && trial.speedup && trial.baseline == baseline)
      trial.time_us = reference / *trial.speedup;
    // One that passed, but has no time that can be used, is tried again.
    const double time_us = trial.time_us.value_or(0);
    if (trial.outcome >= Outcome::invalid || (std::isfinite(time_us) && time_us > 0))
      keep(which, std::move(trial));
  }
  check_baseline(which);
}

void Trials::add(std::size_t which, Trial trial) {
  application_->report(which, trial);
  keep(which, std::move(trial));
  check_baseline(which);
}

bool Trials::reject(std::size_t which, const Candidate& candidate,
                    const std::optional<Rejection>& why) {
  if (why) add(which, {candidate, std::max(why->outcome, Outcome::invalid), why->message});
  return why.has_value();
}

const Trial* Trials::find(std::size_t which, const Candidate& candidate) const {
  const auto found = of_case(which).find(candidate_id(candidate));
  return found == of_case(which).end() ? nullptr : &found->second;
}

bool Trials::allows(std::size_t which, const Candidate& candidate) const {
  const std::string id = candidate_id(candidate);
  if (id == candidate_id(cases_[which].baseline)) return true;
  const Trial* trial = find(which, candidate);
  return !barred_.contains(id) && cases_[which].space.is_valid(candidate) &&
         (trial == nullptr || trial->outcome != Outcome::invalid);
}

std::vector<const Trial*> Trials::ranking(std::size_t which, std::size_t most) const {
  std::vector<const Trial*> ranked;
  double hopeless_us = 0;
  for (const auto& [time_us, id] : by_case_[which].by_time) {
    if (ranked.size() == most) break;
    if (barred_.contains(id)) continue;
    if (ranked.empty()) hopeless_us = hopeless_factor * time_us;
    const Trial& trial = of_case(which).at(id);
    if (trial.outcome == Outcome::ok || time_us <= hopeless_us) ranked.push_back(&trial);
  }
  return ranked;
}

}  // namespace iron::tune
