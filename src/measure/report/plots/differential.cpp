#include <algorithm>

#include "measure/records/names.h"
#include "measure/report/document.h"
#include "measure/report/run.h"
#include "measure/report/tuning.h"

namespace iron::report {
namespace {

using events::Outcome;

std::vector<Fact> present(std::vector<Fact> facts) {
  std::erase_if(facts, [](const Fact& fact) { return fact.value.empty(); });
  return facts;
}

// A failure whose outcome is `value` ran to its end, and gave the wrong answer.
std::string failure_kind(Outcome outcome) {
  return outcome == Outcome::value ? "wrong value" : std::string(to_string(outcome));
}

void add_validations(const Run& run, Differential& seen) {
  for (const auto& [one, count] : run.notable) {
    const Entry entry{one.subject,
                      one.implementation,
                      one.passed ? std::string(to_string(one.outcome)) : failure_kind(one.outcome),
                      one.message,
                      present({{"oracle", one.oracle},
                               {"against", one.against},
                               {"flags", join(one.flags)},
                               {"expected", one.expected},
                               {"actual", one.actual},
                               {"exit status", one.exit_code ? std::to_string(*one.exit_code) : ""},
                               {"stdout", one.standard_output},
                               {"stderr", one.standard_error}}),
                      count};
    if (!one.passed) seen.mismatches.push_back(entry);
    if (one.outcome == Outcome::raised_flags || !one.flags.empty()) seen.flags.push_back(entry);
    if (one.outcome == Outcome::expected_difference) seen.expected_differences.push_back(entry);
    if (one.passed && one.outcome == Outcome::unsupported) seen.capabilities.push_back(entry);
  }
}

void add_findings_and_errors(const Run& run, Differential& seen) {
  for (const Case& one : run.cases) {
    for (const events::Finding& found : one.findings) {
      seen.findings.push_back({one.subject,
                               "",
                               std::string(to_string(found.finding.kind)),
                               to_string(found.finding),
                               {},
                               found.finding.count});
    }
    for (const std::string& message : one.errors)
      seen.errors.push_back({one.subject, "", "error", message});
  }
  for (const std::string& message : run.fatal_errors)
    seen.errors.push_back({{"the run"}, "", "error", message});
}

// Several records can tell of one failure. Each is listed only if no closer one has been.
void add_other_mismatches(const Run& run, Differential& seen) {
  std::map<events::Subject, std::set<std::string>, SubjectOrder> listed;
  for (const Entry& entry : seen.mismatches) listed[entry.subject].insert(entry.implementation);
  for (const Case& one : run.cases) {
    for (const events::Comparison& pair : one.comparisons) {
      if (pair.verdict == events::Verdict::wrong && one.wrong.contains(pair.candidate) &&
          listed[one.subject].insert(pair.candidate).second) {
        seen.mismatches.push_back({one.subject, pair.candidate, "wrong", pair.message});
      }
    }
    if (!one.findings.empty() || !one.errors.empty()) listed.try_emplace(one.subject);
    for (const events::Bench& bench : one.benches) {
      if (bench.correct == false && listed.try_emplace(one.subject).second)
        seen.mismatches.push_back({one.subject, "", "wrong", bench.message});
    }
  }
  for (const events::Test& test : run.tests) {
    if (test.passed || listed.contains(test.subject)) continue;
    seen.mismatches.push_back(
        {test.subject, "", "failed test", test.message,
         present({{"largest error", test.max_err ? formatted("{:.3g}", *test.max_err) : ""}})});
  }
}

void add_capabilities(const Run& run, Differential& seen) {
  for (const events::Capability& capability : run.capabilities) {
    const Case* one = run.find(capability.subject);
    if (!capability.supported &&
        (one == nullptr || !one->unsupported.contains(capability.implementation)))
      seen.capabilities.push_back(
          {capability.subject, capability.implementation, "unsupported", capability.message});
  }
  for (const Case& one : run.cases) {
    if (one.skipped) seen.capabilities.push_back({one.subject, "", "skipped", *one.skipped});
  }
}

Entry entry_of(const events::Counterexample& found) {
  return {found.subject, found.implementation, failure_kind(found.outcome), found.message,
          present({{"minimal input", found.minimal_input},
                   {"expected", found.expected},
                   {"actual", found.actual},
                   {"shrink path", join(found.shrink_path, "\n")},
                   {"seed", std::to_string(found.seed)},
                   {"fingerprint", found.fingerprint},
                   {"minimal fingerprint", found.minimal_fingerprint},
                   {"command", found.command.empty() ? "" : command_line(found)}})};
}

// One failure can leave a validation, a counterexample and a test, and counts as the first of
// those. A crash leaves no validation, and a test never does.
std::map<Outcome, std::uint64_t> count_outcomes(const Run& run) {
  using Failures = std::map<std::pair<std::string, Outcome>, std::uint64_t>;
  std::map<events::Subject, Failures, SubjectOrder> counted;
  std::map<Outcome, std::uint64_t> outcomes = run.outcomes;
  for (const auto& [one, count] : run.notable) {
    if (!one.passed) counted[one.subject][{one.implementation, one.outcome}] += count;
  }
  for (const events::Counterexample& found : run.counterexamples) {
    std::uint64_t& validations = counted[found.subject][{found.implementation, found.outcome}];
    if (validations > 0) {
      --validations;
    } else {
      ++outcomes[found.outcome];
    }
  }
  for (const events::Test& test : run.tests) {
    const Case* one = run.find(test.subject);
    const bool gave_result = one == nullptr || one->errors.empty();
    if (test.passed || (gave_result && !counted.contains(test.subject))) ++outcomes[Outcome::value];
  }
  return outcomes;
}

void add_counts(const Run& run, Differential& seen) {
  std::map<Outcome, std::uint64_t> outcomes = count_outcomes(run);
  for (const std::string_view name : events::names_of(Outcome{})) {
    const auto outcome = events::parse_name<Outcome>("outcome", name);
    seen.outcomes.push_back({std::string(name), outcomes[outcome]});
  }
  const auto passed =
      static_cast<std::uint64_t>(std::ranges::count(run.tests, true, &events::Test::passed));
  seen.corpus = {{"total", run.corpus.total},
                 {"passed", run.corpus.passed},
                 {"failed", run.corpus.failed},
                 {"unsupported", run.corpus.unsupported},
                 {"expected_differences", run.corpus.expected_differences},
                 {"tests_passed", passed},
                 {"tests_failed", run.tests.size() - passed}};
  seen.observations = {{"confirmatory", run.confirmatory},
                       {"exploratory", run.exploratory},
                       {"invalid", run.invalid}};
}

}  // namespace

Differential make_differential(const Run& run) {
  Differential seen;
  add_validations(run, seen);
  add_findings_and_errors(run, seen);
  add_other_mismatches(run, seen);
  add_capabilities(run, seen);
  for (const events::Counterexample& found : run.counterexamples)
    seen.counterexamples.push_back(entry_of(found));
  seen.rejected = rejected_candidates(run);
  add_counts(run, seen);
  return seen;
}

}  // namespace iron::report
