#include "harness/bench/benching.h"

#include <iron/measure/loop.h>

#include <algorithm>

#include "harness/bench/caching_check.h"
#include "harness/bench/output_check.h"
#include "harness/bench/policies.h"
#include "harness/bench/spinning_threads.h"
#include "harness/job/names.h"
#include "harness/job/output.h"
#include "measure/records/tally.h"
#include "runtime/cpu/core_pinning.h"
#include "support/errors.h"

namespace iron::runner {
namespace {

// Times an implementation's work on its device. Work that cannot wait behind a held stream is not
// held.
class DeviceTimer {
 public:
  DeviceTimer(const Implementation& implementation, const events::Subject& subject)
      : implementation_(&implementation), subject_(&subject) {}

  measure::Sample operator()(const std::function<void()>& work) {
    const device::Sample sample =
        implementation_->workload->backend().time([&](Stream /*stream*/) { work(); }, hold_);
    if (!sample.stalled)
      return {sample.time, sample.clock_mhz, sample.throttled ? "throttled" : ""};
    hold_ = device::Hold::nothing;
    send(events::Warning{
        *subject_, formatted("'{}' waits for its stream, so its times include the host's delays",
                             on_one_line(implementation_->name))});
    return {sample.time, sample.clock_mhz, "stalled"};
  }

 private:
  const Implementation* implementation_;
  const events::Subject* subject_;
  device::Hold hold_ = device::Hold::stream;
};

// Starts each turn on a CPU with the cores free of the threads that the last one left spinning.
class Turns {
 public:
  Turns(const events::Subject& subject, bool has_callback)
      : subject_(&subject), has_callback_(has_callback) {}

  void begin(const measure::Contender& next) {
    const measure::Contender* last = std::exchange(current_, &next);
    if (last == nullptr) release_openmp_threads();
    if (last == &next || has_given_up_ || !has_callback_) return;
    const Spinning spinning = wait_for_spinning_threads();
    has_given_up_ = spinning == Spinning::endless;
    if (has_given_up_)
      send(events::Warning{*subject_,
                           "a thread never stops running, and takes a core from what is timed"});
    has_waited_ = has_waited_ || spinning == Spinning::ended;
    if (!has_waited_) return;
    // Its own threads have gone to sleep as well, and to wake them is no part of its work.
    next.run(1);
    next.prepare({});
  }

 private:
  const events::Subject* subject_;
  bool has_callback_;
  const measure::Contender* current_ = nullptr;
  bool has_waited_ = false;
  bool has_given_up_ = false;
};

const measure::Standing* standing_of(const measure::Standings& standings, std::string_view name) {
  const auto found = std::ranges::find(standings.contenders, name, &measure::Standing::name);
  return found == standings.contenders.end() ? nullptr : &*found;
}

events::Bench summarize(const measure::Standings& standings, const detail::SetupData& setup) {
  events::Bench bench;
  const measure::Standing& own = *standing_of(standings, events::own_implementation);
  if (!own.summary) {
    if (own.state == measure::Standing::State::wrong) return bench;
    throw system_error("it could not be timed: {}", own.message);
  }
  const stats::Summary& times = *own.summary;
  bench.min_us = times.min;
  bench.mean_us = times.mean;
  bench.median_us = times.median;
  bench.samples = own.times_us.size();
  if (setup.bytes_moved) bench.iron_gbps = bandwidth(*setup.bytes_moved, {times.median}).value;
  if (setup.flops) bench.gflops = flop_rate(*setup.flops, {times.median}).value;
  const measure::Standing* reference = standing_of(standings, detail::reference_name);
  if (reference != nullptr && reference->summary) {
    const double median = reference->summary->median;
    if (setup.bytes_moved) bench.ref_gbps = bandwidth(*setup.bytes_moved, {median}).value;
    bench.iron_pct = 100 * median / times.median;
  }
  return bench;
}

// A kernel can keep nothing but what is in its buffers, and those are restored.
void look_for_caching(const Implementations& implementations, Workspace& workspace,
                      OutputCheck& output_check, std::uint64_t timed_dataset) {
  for (const Implementation& implementation : implementations.all()) {
    if (!implementation.workload->setup().callback ||
        output_check.failures().contains(implementation.name))
      continue;
    const std::string sign =
        sign_of_caching(implementation, implementations.own(), workspace, timed_dataset);
    if (!sign.empty()) output_check.add_problem(implementation, sign);
  }
}

}  // namespace

measure::Contender contender_for(const Implementation& implementation, const Workspace& workspace,
                                 const events::Subject& subject) {
  const Workload& workload = *implementation.workload;
  measure::Contender contender{implementation.name};
  contender.run = [&workload](std::uint64_t iterations) {
    for (std::uint64_t i = 0; i < iterations; ++i) workload.launch();
  };
  contender.timer = DeviceTimer(implementation, subject);
  if (workload.backend().info().is_gpu)
    contender.synchronize = [&workload] { workload.backend().synchronize({}); };
  contender.prepare = [&workspace](const measure::SampleContext& /*sample*/) {
    workspace.restore();
  };
  return contender;
}

// Threads that a callback starts would inherit one core, so a bench that has one is not pinned.
measure::Standings run_pinned(measure::Contest contest, const Implementations& implementations,
                              const measure::ObservationSink& sink) {
  const bool has_callback =
      std::ranges::any_of(implementations.all(), [](const Implementation& implementation) {
        return implementation.workload->setup().callback.has_value();
      });
  if (implementations.own().workload->backend().info().name != "cpu")
    return measure::run_contest(contest, sink);
  Turns turns(contest.subject, has_callback);
  for (measure::Contender& contender : contest.contenders) {
    contender.timer = [&, timer = contender.timer](const std::function<void()>& work) {
      turns.begin(contender);
      return timer(work);
    };
  }
  std::optional<device::CorePinning> pinning;
  if (!has_callback) pinning.emplace();
  return measure::run_contest(contest, sink);
}

BenchResult run_bench(Implementations& implementations, const events::Subject& subject,
                      const requests::TimingOptions& timing, std::uint64_t seed,
                      const measure::ObservationSink& sink) {
  const detail::SetupData& setup = implementations.own().workload->setup();
  const DeviceInfo& device = implementations.own().workload->backend().info();
  implementations.allocate(protocol_for(setup, timing, device, false).setup.workspace ==
                           measure::WorkspaceScope::shared);
  Workspace workspace(implementations, subject);
  OutputCheck output_check(implementations, workspace, subject);
  const bool compares = implementations.all().size() > 1;

  measure::Contest contest{
      subject, {}, protocol_for(setup, timing, device, workspace.works_in_place()), seed};
  contest.load = [&](std::uint64_t dataset) {
    if (dataset == contest.protocol.design.datasets)
      look_for_caching(implementations, workspace, output_check, dataset - 1);
    workspace.load(dataset);
    output_check.learn();
  };
  for (const Implementation& implementation : implementations.all()) {
    measure::Contender contender = contender_for(implementation, workspace, subject);
    const bool is_baseline = &implementation == &implementations.baseline();
    if (compares) {
      contender.validate = [&, is_baseline](const measure::SampleContext& /*sample*/) {
        std::vector<events::Validation> judgements;
        if (!is_baseline && output_check.trusts_baseline())
          judgements.push_back(output_check.validate(implementation));
        if (const auto failure = is_baseline ? output_check.validate_baseline() : std::nullopt)
          judgements.push_back(*failure);
        return judgements;
      };
    }
    auto& contenders = contest.contenders;
    contenders.insert(is_baseline ? contenders.begin() : contenders.end(), std::move(contender));
  }
  const measure::Standings standings = run_pinned(contest, implementations, sink);

  BenchResult result{summarize(standings, setup), standings.comparisons, {}};
  std::vector<std::string> problems;
  for (const auto& [name, failure] : output_check.failures()) {
    result.failures.push_back(failure);
    problems.push_back(formatted("{}: {}", on_one_line(name), failure.message));
  }
  if (compares) result.bench.correct = problems.empty();
  if (problems.empty() && std::ranges::any_of(result.comparisons, events::is_too_noisy))
    problems.emplace_back(
        "too noisy to exclude a doubling of its time: raise the policy budget_ms");
  result.bench.subject = subject;
  result.bench.message = join(problems, "\n");
  return result;
}

}  // namespace iron::runner
