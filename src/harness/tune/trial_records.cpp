#include "harness/tune/trial_records.h"

#include <iron/measure/loop.h>

#include "harness/bench/policies.h"
#include "harness/job/output.h"
#include "harness/setup/fingerprint.h"
#include "support/errors.h"
#include "support/hash.h"

namespace iron::runner {
namespace {

// The identity of one that ended its worker before it had another. It holds until the next build.
constexpr std::string_view untraced = "program-";

// Whatever is the same for all of a point's candidates names their folder.
Path folder_for(const requests::Tune& request, const TuningProblem& problem, std::size_t point,
                const JobRun& run) {
  const detail::SetupData setup = problem.set_up(point, {}, request.jobs.project);
  const events::Subject& subject = run.subject;
  const events::Environment machine = measure::environment_snapshot();
  const DeviceInfo& device = run.backend->info();
  std::string oracle = setup.baseline;
  for (const detail::Rival& rival : setup.rivals) {
    if (rival.name != setup.baseline && rival.name != detail::reference_name) continue;
    if (rival.setup->callback) oracle += program_digest();
    try {
      oracle += fingerprint_of(*rival.setup);
    } catch (const Error&) {
      // It takes constants from the bench's launch, and cannot be traced alone.
      oracle += program_digest();
    }
  }
  const measure::Provenance provenance{
      digest({subject.name, subject.dtype, subject.shape, problem.key.kernel, problem.key.variant,
              oracle}),
      library_digest(), run.backend->toolchain(),
      digest({device.description, machine.os, machine.cpu, std::to_string(machine.cores)})};
  return request.store /
         measure::artifact_identity(provenance, protocol_for(setup, request.timing, device, false));
}

}  // namespace

TrialRecords::TrialRecords(const requests::Tune& request, const TuningProblem& problem,
                           std::size_t point, const JobRun& run, CrashAttribution& attribution)
    : problem_(&problem),
      point_(point),
      run_(run),
      attribution_(&attribution),
      baseline_(tune::candidate_id(problem.points[point].tuning.baseline())),
      store_(folder_for(request, problem, point, run)) {}

events::Candidate TrialRecords::record_of(const tune::Candidate& candidate,
                                          std::string identity) const {
  return {.subject = run_.subject,
          .kernel = problem_->key.kernel,
          .variant = problem_->key.variant,
          .id = tune::candidate_id(candidate),
          .config = candidate,
          .baseline = baseline_,
          .identity = std::move(identity),
          .timeout_seconds = run_.options->timeout_seconds};
}

std::string TrialRecords::identity_of(const tune::Candidate& candidate) {
  const std::string id = tune::candidate_id(candidate);
  if (const auto known = identities_.find(id); known != identities_.end()) return known->second;
  const bool is_default = id == baseline_;
  run_.enter(phase::setting_up, run_.options->timeout_seconds);
  if (!is_default)
    attribution_->suspect(
        Suspect{record_of(candidate, std::string(untraced) + program_digest()), store_.folder()});
  std::string identity;
  try {
    identity = fingerprint_of(problem_->set_up(
        point_, is_default ? std::nullopt : std::optional(candidate), run_.options->project));
  } catch (...) {
    identity = digest({current_exception_message()});
  }
  attribution_->suspect({});
  return identities_[id] = identity;
}

Suspect TrialRecords::suspect(const tune::Candidate& candidate) {
  return {record_of(candidate, identity_of(candidate)), store_.folder()};
}

void TrialRecords::report(const tune::Trial& trial, const std::string& tests) {
  events::Candidate record = suspect(trial.candidate).candidate;
  record.outcome = trial.outcome;
  record.message = trial.message;
  record.time_us = trial.time_us;
  record.speedup = trial.speedup;
  record.memory_bytes = static_cast<std::uint64_t>(trial.secondary);
  record.tests = tests;
  store_.add(record);
  send(record);
}

bool TrialRecords::still_holds(const events::Candidate& record, const std::string& tests) {
  if (!record.tests.empty() && record.tests != tests) return false;
  if (record.outcome == tune::Outcome::timeout &&
      record.timeout_seconds < run_.options->timeout_seconds)
    return false;
  // A default that failed stops the run, so it gets another chance.
  const bool is_wanted = record.id == baseline_
                             ? record.outcome == tune::Outcome::ok
                             : problem_->points[point_].tuning.space.is_valid(record.config);
  if (!is_wanted) return false;
  if (record.identity.starts_with(untraced)) return record.identity.ends_with(program_digest());
  return record.identity == identity_of(record.config);
}

std::vector<tune::Trial> TrialRecords::recall(const std::string& tests) {
  std::vector<events::Candidate> stored = store_.load(run_.warner());
  std::map<std::string, const events::Candidate*> worst;
  // Those that crash when they are traced must be known before any is traced.
  for (const bool is_untraced : {true, false}) {
    for (const events::Candidate& record : stored) {
      const auto known = worst.find(record.id);
      if (record.identity.starts_with(untraced) == is_untraced &&
          (known == worst.end() || known->second->outcome <= record.outcome) &&
          (known == worst.end() || !known->second->identity.starts_with(untraced)) &&
          still_holds(record, tests))
        worst[record.id] = &record;
    }
  }
  std::vector<tune::Trial> trials;
  for (events::Candidate& record : stored) {
    if (!worst.contains(record.id) || worst[record.id] != &record) continue;
    record.subject = run_.subject;
    record.cached = true;
    send(record);
    trials.push_back({record.config, record.outcome, record.message, record.time_us, record.speedup,
                      record.baseline, static_cast<double>(record.memory_bytes)});
  }
  return trials;
}

}  // namespace iron::runner
