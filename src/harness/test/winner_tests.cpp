#include "harness/test/winner_tests.h"

#include "harness/job/output.h"
#include "harness/setup/metal_defaults.h"
#include "harness/setup/winner_device.h"
#include "harness/test/testing.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

using detail::StoredWinner;

std::string description_of(const StoredWinner& winner) {
  return formatted("the winner for {} {} on {} ({})", winner.key.kernel, winner.key.dtype,
                   winner.hardware, tune::candidate_id(winner.config));
}

}  // namespace

std::optional<detail::SetupData> set_up_with(const TuningScope::Trying& trying,
                                             const DeviceInfo& candidates_device, const Job& job,
                                             const Draws& draws,
                                             const requests::MetalOptions& metal) {
  const auto set_up = [&] {
    const TuningScope scope(job.dtype, trying);
    Draws own = draws;
    detail::SetupData setup = with_metal_defaults(test_setup(*job.test, job.dtype, own), metal);
    return std::pair(std::move(setup), scope.was_tried());
  };
  const bool is_borrowed =
      detail::hardware_of(candidates_device) != detail::hardware_of(current_device());
  auto [setup, was_tried] = set_up();
  if (!was_tried && is_borrowed) {
    const std::size_t most_bytes = total_bytes(setup);
    const auto scope = set_up_for(candidates_device);
    std::tie(setup, was_tried) = set_up();
    was_tried = was_tried && total_bytes(setup) <= most_bytes;
  }
  if (!was_tried) return std::nullopt;
  if (is_borrowed) setup.allowed.push_back(FindingKind::limit);  // Those are Metal's.
  return std::move(setup);
}

std::vector<const StoredWinner*> other_winners(const std::vector<TuningScope::Asked>& asked,
                                               const DeviceInfo& device) {
  std::vector<const StoredWinner*> found;
  for (const TuningScope::Asked& one : asked) {
    std::set<std::string> seen{tune::candidate_id(one.choice.values())};
    for (const StoredWinner& winner : project_winners().all()) {
      if (winner.key == one.key && (device.name == "sim" || may_serve(winner, device)) &&
          seen.insert(tune::candidate_id(winner.config)).second)
        found.push_back(&winner);
    }
  }
  return found;
}

std::optional<detail::SetupData> set_up_with(const StoredWinner& winner, const JobRun& run,
                                             const Draws& draws) {
  auto setup = set_up_with({winner.key, winner.config}, device_of(winner), *run.job, draws,
                           run.options->project.metal);
  if (setup && !reason_it_cannot_run(*setup, *run.backend).empty()) setup.reset();
  return setup;
}

std::optional<Verdict> WinnerTests::first_failure(const std::vector<TuningScope::Asked>& asked,
                                                  const Draws& draws) {
  for (const StoredWinner* winner : other_winners(asked, current_device())) {
    if (unchecked_.contains(winner)) continue;
    std::optional<Verdict> verdict = run_with(*winner, draws);
    if (!verdict || verdict->passed()) continue;
    verdict->add_problem("with " + description_of(*winner));
    return verdict;
  }
  return std::nullopt;
}

std::optional<Verdict> WinnerTests::run_with(const StoredWinner& winner, const Draws& draws) {
  // What another device can hold, this one may not.
  bool may_not_fit = !may_serve(winner, current_device());
  run_->enter(phase::next_case);
  run_->enter(phase::setting_up);
  try {
    std::optional<detail::SetupData> setup = set_up_with(winner, *run_, draws);
    if (!setup) return std::nullopt;
    run_->set_checks(*setup);
    Workload workload(std::move(*setup), run_->backend, [](const std::string&) {});
    run_->enter(phase::compiling);
    workload.wait_for_compiler();
    may_not_fit = false;
    if (announced_.insert(&winner).second)
      send(events::Choice{run_->subject, winner.key.kernel, winner.config});
    run_->enter(phase::running);
    return run_test(workload, run_->subject);
  } catch (const Error& error) {
    // Tuning never held the defaults of a bench's shape to the shapes of the tests.
    const bool is_excused =
        may_not_fit || (winner.is_default && error.kind() == Error::Kind::usage);
    if (!is_excused)
      throw Error(error.kind(), formatted("{}\nwith {}", error.what(), description_of(winner)));
    unchecked_.insert(&winner);
    send(events::Warning{{},
                         formatted("{} cannot check {}: {}", run_->subject.device,
                                   description_of(winner), error.what())});
    return std::nullopt;
  }
}

}  // namespace iron::runner
