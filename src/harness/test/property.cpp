#include "harness/test/property.h"

#include <iron/measure/shrink.h>

#include <algorithm>
#include <map>

#include "harness/job/output.h"
#include "harness/setup/draws.h"
#include "harness/setup/metal_defaults.h"
#include "harness/test/testing.h"
#include "harness/test/winner_tests.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// What became of one case.
struct Trial {
  Draws draws;
  Verdict verdict;
  events::Outcome outcome = events::Outcome::value;
  std::optional<std::string> kind = {};  // Of its failure.
};

class Property {
 public:
  explicit Property(JobRun& run) : run_(&run), warn_(run.warner()), winners_(run) {}

  void run(std::uint64_t cases, const std::string& only_case) {
    const bool is_replay = !only_case.empty();
    events::Test result{run_->subject, true, 0, ""};
    events::Corpus corpus{run_->subject};
    while (result.passed && corpus.total < (is_replay ? 1 : cases)) {
      const Trial trial = attempt(
          is_replay ? Draws(parse_choices(only_case))
                    : Draws::numbered(run_->options->seed, run_->subject.name, corpus.total));
      ++corpus.total;
      ++(trial.kind ? corpus.failed : corpus.passed);
      if (trial.kind) {
        result = report(
            trial, is_replay ? measure::Shrunk<Choices>{trial.draws.choices(), {}} : shrink(trial));
      } else {
        result.max_err = std::max(result.max_err, trial.verdict.record().max_err);
      }
    }
    // One case alone, such as a shrunk one, may well be weak.
    if (const std::string problem = weak_check_.problem();
        result.passed && !is_replay && !problem.empty()) {
      result.passed = false;
      result.message = "in every case, " + problem;
    }
    send(corpus);
    send(result);
  }

 private:
  Verdict launch(Draws& draws) {
    const Draws undrawn = draws;
    const TuningScope tunings(run_->job->dtype);
    const Verdict verdict = launch_as_chosen(draws);
    return verdict.passed() ? winners_.first_failure(tunings.asked(), undrawn).value_or(verdict)
                            : verdict;
  }

  Verdict launch_as_chosen(Draws& draws) {
    run_->enter(phase::next_case);
    run_->enter(phase::setting_up);
    detail::SetupData setup = test_setup(*run_->job->test, run_->job->dtype, draws);
    run_->selection = {"--case", to_text(draws.choices())};
    run_->set_checks(setup);
    Workload workload(with_metal_defaults(std::move(setup), run_->options->project.metal),
                      run_->backend, warn_);
    run_->enter(phase::compiling);
    workload.wait_for_compiler();
    run_->enter(phase::running);
    return run_test(workload, run_->subject, &weak_check_);
  }

  Trial attempt(Draws draws) {
    Trial trial{std::move(draws), Verdict(run_->subject)};
    run_->selection = {"--case", to_text(trial.draws.choices())};
    try {
      trial.verdict = launch(trial.draws);
      if (!trial.verdict.passed()) trial.kind = trial.verdict.kind();
      return trial;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::fault || error.kind() == Error::Kind::compile) throw;
      trial.verdict.take_findings(*run_->backend);
      trial.verdict.add_problem(error.what());
      trial.outcome = outcome_of(error);
      trial.kind = formatted("error {}", static_cast<int>(error.kind()));
    } catch (...) {
      trial.verdict.add_problem(current_exception_message());
      trial.outcome = events::Outcome::trapped;
      trial.kind = "exception";
    }
    return trial;
  }

  // No case is run twice, so one that fails only now and then is still reported as it failed.
  const Trial& trial_of(const Choices& choices) {
    const auto known = trials_.find(choices);
    if (known != trials_.end()) return known->second;
    return trials_.emplace(choices, attempt(Draws(choices))).first->second;
  }

  measure::Shrunk<Choices> shrink(const Trial& first) {
    trials_.emplace(first.draws.choices(), first);
    const measure::Shrinker<Choices> shrinker{
        .candidates = [&](const Choices& choices) { return trial_of(choices).draws.simpler(); },
        .describe = [&](const Choices& choices) { return trial_of(choices).draws.outline(); }};
    return shrinker.shrink(first.draws.choices(),
                           [&](const Choices& choices) { return trial_of(choices).kind; });
  }

  events::Test report(const Trial& first, const measure::Shrunk<Choices>& shrunk) {
    const Trial& least = shrunk.path.empty() ? first : trial_of(shrunk.input);
    least.verdict.send_findings();
    events::Counterexample example = least.verdict.counterexample();
    example.outcome = least.outcome;
    example.fingerprint = first.draws.fingerprint();
    example.minimal_fingerprint = least.draws.fingerprint();
    example.minimal_input = least.draws.describe();
    example.shrink_path = shrunk.path;
    if (!shrunk.path.empty())
      example.shrink_path.insert(example.shrink_path.begin(), first.draws.outline());
    example.arguments = {"--case", to_text(least.draws.choices())};
    send(example);
    return least.verdict.record();
  }

  JobRun* run_;
  Workload::Warn warn_;
  WeakCheck weak_check_;
  WinnerTests winners_;
  std::map<Choices, Trial> trials_;
};

}  // namespace

void run_property(JobRun& run, std::uint64_t cases, const std::string& only_case) {
  Property(run).run(cases, only_case);
}

}  // namespace iron::runner
