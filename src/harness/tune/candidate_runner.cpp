#include "harness/tune/candidate_runner.h"

#include <algorithm>

#include "harness/bench/benching.h"
#include "harness/bench/policies.h"
#include "harness/bench/spinning_threads.h"
#include "harness/job/buffered_sink.h"
#include "harness/job/output.h"
#include "harness/setup/fingerprint.h"
#include "harness/workload/transfer.h"
#include "runtime/cpu/core_pinning.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

using tune::Stage;

// A short run on a CPU can be all waiting for its threads, so a glance takes the least of several.
constexpr unsigned glance_runs = 8;
constexpr double glance_us = 50'000;

void keep_only_oracle(detail::SetupData& setup, const device::Backend& backend) {
  const std::string wanted =
      setup.baseline.empty() ? std::string(detail::reference_name) : setup.baseline;
  std::erase_if(setup.rivals, [&](const detail::Rival& rival) {
    return rival.name != wanted || !reason_it_cannot_run(*rival.setup, backend).empty();
  });
  setup.baseline = setup.rivals.empty() ? "" : wanted;
}

double glance_at(const Workload& workload, const Workspace& workspace) {
  double least = std::numeric_limits<double>::infinity();
  double spent = 0;
  release_openmp_threads();
  std::optional<device::CorePinning> pinning;
  if (workload.backend().info().name == "cpu") pinning.emplace();
  for (unsigned runs = 0; runs < glance_runs && spent < glance_us; ++runs) {
    workspace.restore();
    const auto launch = [&](Stream /*stream*/) { workload.launch(); };
    const double time = workload.backend().time(launch, device::Hold::stream).time.value;
    least = std::min(least, time);
    spent += time;
  }
  return least;
}

}  // namespace

CandidateRunner::CandidateRunner(detail::SetupData setup, const JobRun& run,
                                 const requests::TimingOptions& timing)
    : run_(run), timing_(&timing) {
  keep_only_oracle(setup, *run.backend);
  for (const BufferSource& buffer : setup.buffers)
    fingerprints_[buffer.name()] = fingerprint_of(buffer);
  run.set_checks(setup);
  implementations_ = std::make_unique<Implementations>(std::move(setup), run.backend, run.warner(),
                                                       [](std::string_view /*name*/) {});
  implementations_->wait_for_compiler();
}

Implementation& CandidateRunner::add_candidate(const std::string& name, detail::SetupData setup) {
  setup.rivals.clear();
  // The default's warnings have been given, and a candidate's would only repeat them.
  auto workload =
      std::make_unique<Workload>(std::move(setup), run_.backend, [](const std::string&) {});
  return candidates_.emplace_back(Implementation{name, std::move(workload)});
}

void CandidateRunner::drop_candidates() {
  if (workspace_) {
    (*workspace_).reset();
    *workspace_ = *without_candidates_;
  }
  candidates_.clear();
  admitted_.clear();
}

void CandidateRunner::load(std::uint64_t dataset) {
  if (dataset_ == dataset) return;
  if (!without_candidates_) {
    implementations_->allocate(true);
    without_candidates_ =
        std::make_unique<Workspace>(*implementations_, run_.subject, Candidates::expected);
    workspace_ = std::make_unique<Workspace>(*without_candidates_);
    output_check_ = std::make_unique<OutputCheck>(*implementations_, *workspace_, run_.subject,
                                                  Candidates::expected);
  }
  without_candidates_->load(dataset);
  *workspace_ = *without_candidates_;
  admitted_.clear();
  output_check_->learn();
  dataset_ = dataset;
}

// It has its own buffers only where it asks for others, such as weights packed for its tiles.
void CandidateRunner::allocate(const Implementation& candidate) {
  Workload& workload = *candidate.workload;
  const Workload& model = *own().workload;
  Buffers lent;
  for (const BufferSource& source : workload.setup().buffers) {
    const auto known = fingerprints_.find(source.name());
    if (known != fingerprints_.end() && known->second == fingerprint_of(source)) {
      lent.emplace(source.name(), model.buffer(source.name()));
    } else if (model.setup().outputs.contains(source.name()) &&
               model.buffer(source.name()).size_bytes() != source.size_bytes()) {
      throw usage_error("its output '{}' differs in size from the default's", source.name());
    }
  }
  workload.allocate(lent);
}

void CandidateRunner::admit(const Implementation& candidate) {
  const Workload& workload = *candidate.workload;
  const Buffers& shared = own().workload->buffers();
  for (const BufferSource& source : workload.setup().buffers) {
    const Buffer& buffer = workload.buffer(source.name());
    const auto lent = shared.find(source.name());
    if (lent == shared.end() || lent->second.data() != buffer.data())
      fill(buffer, detail::Access::for_dataset(source, dataset_.value_or(0)));
  }
  workspace_->admit(candidate);
}

std::optional<tune::Rejection> CandidateRunner::validate(const Implementation& implementation,
                                                         std::uint64_t dataset) {
  load(dataset);
  try {
    if (&implementation != &own() && implementation.workload->buffers().empty())
      allocate(implementation);
    if (&implementation != &own() && admitted_.insert(&implementation).second)
      admit(implementation);
  } catch (const Error& error) {
    if (is_fatal_exception()) throw;
    return tune::Rejection{tune::Outcome::invalid, error.what()};
  }
  // Only outputs are compared, so nothing else would notice.
  const Workload& model = *own().workload;
  const std::set<std::string> written = model.access().written;
  for (const std::string& name : implementation.workload->access().written) {
    if (model.buffers().contains(name) && !written.contains(name) && !model.starts_as_zeros(name))
      return tune::Rejection{tune::Outcome::wrong,
                             formatted("it writes to '{}', which the default only reads", name)};
  }
  const events::Validation result = output_check_->validate(implementation);
  if (result.passed) return std::nullopt;
  const bool ran_out = result.outcome == events::Outcome::timeout;
  return tune::Rejection{ran_out ? tune::Outcome::timeout : tune::Outcome::wrong, result.message};
}

// Each implementation has just run, and the last one's timing has kept the clocks up.
measure::Protocol CandidateRunner::protocol_of(Stage stage, double seconds,
                                               std::size_t timed) const {
  const Workload& workload = *own().workload;
  measure::Protocol protocol = protocol_for(workload.setup(), *timing_, workload.backend().info(),
                                            workspace_->works_in_place());
  measure::ExperimentDesign& design = protocol.design;
  design.datasets = design.repetitions = 1;
  design.confirmatory_blocks = 2;  // The confidence asks for more.
  protocol.calibration.warmup_iters = 1;
  design.exploratory_blocks = 1;
  design.budget_ms = 1000 * seconds / static_cast<double>(std::max<std::size_t>(timed, 2) - 1);
  design.min_time_ms = std::min(design.min_time_ms, 1000 * seconds);
  if (stage != Stage::explore) return protocol;
  protocol.confidence = 50;
  protocol.calibration.warmup_ms = 0;
  protocol.calibration.batch_us = std::min(protocol.calibration.batch_us, 500.0);
  design.exploratory_blocks = 0;
  design.min_time_ms = 30;
  return protocol;
}

std::vector<std::vector<double>> CandidateRunner::time(
    const std::vector<const Implementation*>& timed, Stage stage, double seconds,
    const Announce& announce) {
  const Workspace& workspace = *workspace_;
  if (stage == Stage::glance) {
    announce(*timed[0]);
    return {{glance_at(*timed[0]->workload, workspace)}};
  }
  measure::Contest contest{
      run_.subject, {}, protocol_of(stage, seconds, timed.size()), run_.options->seed};
  for (const Implementation* implementation : timed) {
    measure::Contender& contender =
        contest.contenders.emplace_back(contender_for(*implementation, workspace, run_.subject));
    if (implementation == &own()) contender.name = "default";
    contender.timer = [&announce, implementation,
                       timer = contender.timer](const std::function<void()>& work) {
      announce(*implementation);
      return timer(work);
    };
  }
  BufferedSink sink;
  const measure::Standings standings =
      run_pinned(contest, *implementations_, [&](events::Event event) {
        if (auto* observation = std::get_if<events::Observation>(&event))
          observation->dataset = dataset_.value_or(0);
        if (stage == Stage::prove && !std::holds_alternative<events::Comparison>(event))
          sink.add(event);
      });
  sink.flush();
  std::vector<std::vector<double>> times;
  for (const measure::Standing& standing : standings.contenders) {
    if (standing.times_us.empty())
      throw system_error("it could not be timed: {}", standing.message);
    times.push_back(standing.times_us);
  }
  return times;
}

}  // namespace iron::runner
