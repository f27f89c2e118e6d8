#include "measure/report/run.h"

#include <algorithm>

#include "measure/records/names.h"
#include "measure/records/trials.h"
#include "support/hash.h"

namespace iron::report {

std::optional<double> usable(std::optional<double> value) {
  return value && *value > 1e-12 && *value < 1e18 ? value : std::nullopt;
}

std::string Case::own_name() const {
  std::string kernel = "iron";
  if (timings_index.contains(kernel) || wrong.contains(kernel)) return kernel;
  if (!comparisons.empty()) return comparisons.front().baseline;
  return timings.empty() ? kernel : timings.front().implementation;
}

bool Case::is_wrong() const {
  return !wrong.empty() || !findings.empty() || std::ranges::any_of(benches, [](const auto& bench) {
    return !bench.correct.value_or(true);
  });
}

bool Case::trusts(const std::string& implementation) const {
  if (wrong.empty() && (is_wrong() || !errors.empty())) return false;
  return !wrong.contains(implementation) && !unsupported.contains(implementation) &&
         !bars(implementation);
}

const Case* Run::find(const events::Subject& subject) const {
  const auto found = case_index_.find(subject);
  return found == case_index_.end() ? nullptr : &cases[found->second];
}

bool Run::has_benches() const {
  return std::ranges::any_of(cases, [](const Case& one) { return !one.benches.empty(); });
}

Case& Run::case_of(const events::Subject& subject) {
  if (cases.empty() || cases[last_case_].subject != subject) {
    last_case_ = case_index_.try_emplace(subject, cases.size()).first->second;
    if (last_case_ == cases.size()) cases.push_back({subject});
  }
  return cases[last_case_];
}

void Run::add(const events::Record& record) {
  if (const auto* environment = std::get_if<events::Environment>(&record))
    machines.enter(*environment);
  const auto visitor = [this](const auto& known) { take(known); };
  if (machines.are_mixed()) return std::visit(visitor, machines.named(record));
  std::visit(visitor, record);
}

void Run::take(const events::Start& start) {
  ++starts;
  shards.add(start);
}

void Run::take(const events::Done& done) {
  ++ends;
  shards.add(done);
}

void Run::take(const events::Observation& observation) {
  Case& one = case_of(observation.subject);
  // An implementation takes its place, and so its colour, whether or not this one counts.
  const std::size_t index =
      one.timings_index.try_emplace(observation.implementation, one.timings.size()).first->second;
  if (index == one.timings.size()) one.timings.push_back({observation.implementation});
  if (!observation.valid || !usable(observation.time_us)) {
    ++invalid;
    ++one.invalid;
  } else if (observation.phase == events::Phase::exploratory) {
    ++exploratory;
  } else {
    ++confirmatory;
    one.timings[index].times_us.push_back(observation.time_us);
    one.timings[index].positions.push_back(
        static_cast<std::uint8_t>(std::min<std::uint64_t>(observation.position, UINT8_MAX)));
  }
}

void Run::take(const events::Validation& validation) {
  using events::Outcome;
  const Outcome outcome = validation.outcome;
  ++outcomes[outcome];
  if (validation.passed && validation.oracle != "execution" &&
      (outcome == Outcome::value || outcome == Outcome::raised_flags)) {
    ++checks_passed;
  }
  if (validation.passed && outcome == Outcome::value && validation.flags.empty()) return;

  const events::Subject& subject = validation.subject;
  if (!validation.passed) case_of(subject).wrong.insert(validation.implementation);
  if (outcome == Outcome::unsupported)
    case_of(subject).unsupported.insert(validation.implementation);
  const std::string key =
      digest({subject.name, subject.dtype, subject.device, subject.shape, validation.implementation,
              validation.oracle, validation.against, to_string(outcome), join(validation.flags),
              validation.passed ? "passed" : "failed"});
  const std::size_t index = notable_index_.try_emplace(key, notable.size()).first->second;
  if (index == notable.size()) notable.push_back({validation});
  ++notable[index].count;
}

void Run::take(const events::ProtocolUsed& protocol) {
  Case& one = case_of(protocol.subject);
  one.protocol_identity = protocol.identity;
  if (const auto policy = protocol.settings.find("outliers"); policy != protocol.settings.end())
    one.outliers = events::parse_name<stats::OutlierPolicy>(policy->first, policy->second);
  if (!first_protocol) first_protocol = protocol;
}

void Run::take(const events::Comparison& comparison) {
  Case& one = case_of(comparison.subject);
  // A wrong baseline spoils its comparisons, through no fault of the candidates.
  if (comparison.verdict == events::Verdict::wrong && !one.wrong.contains(comparison.baseline))
    one.wrong.insert(comparison.candidate);
  one.comparisons.push_back(comparison);
}

void Run::take(const events::Failure& failure) {
  auto& errors = failure.subject.name.empty() ? fatal_errors : case_of(failure.subject).errors;
  errors.push_back(failure.message);
}

void Run::take(const events::Corpus& counts) {
  corpus.total += counts.total;
  corpus.passed += counts.passed;
  corpus.failed += counts.failed;
  corpus.unsupported += counts.unsupported;
  corpus.expected_differences += counts.expected_differences;
}

void Run::take(const events::Candidate& candidate) {
  Case& one = tuning_case_of(candidate);
  std::string id = tune::candidate_id(candidate.config);
  // One that is only `invalid` for a shape may still serve another.
  if (candidate.outcome >= tune::Outcome::wrong) one.barred->insert(id);
  const auto [place, is_new] = one.candidates_index.try_emplace(id, one.candidates.size());
  events::Candidate& kept = is_new ? one.candidates.emplace_back() : one.candidates[place->second];
  if (!is_new && !events::supersedes(candidate.outcome, kept.outcome)) return;
  kept = candidate;
  kept.id = std::move(id);
}

bool is_selected(const events::Record& record, const std::string& filter) {
  const auto matches = [&](const auto& known) {
    if constexpr (requires { known.subject; }) {
      return known.subject.name.empty() || known.subject.name.find(filter) != std::string::npos;
    } else {
      return true;
    }
  };
  return filter.empty() || std::visit(matches, record);
}

}  // namespace iron::report
