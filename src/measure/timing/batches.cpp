#include "measure/timing/batches.h"

#include <utility>

namespace iron::measure {

BatchRunner::BatchRunner(const Contest& contest)
    : contest_(&contest), workspaces_(contest.contenders.size()) {}

BatchRunner::Workspace& BatchRunner::workspace_of(std::size_t contender) {
  return workspaces_[contest_->protocol.setup.workspace == WorkspaceScope::shared ? 0 : contender];
}

Sample BatchRunner::by_wall_clock(const Contender& contender,
                                  const std::function<void()>& work) const {
  if (contender.synchronize) contender.synchronize();
  const Microseconds start = contest_->clock.now();
  work();
  if (contender.synchronize) contender.synchronize();
  return {{contest_->clock.now().value - start.value}};
}

void BatchRunner::reset(Workspace& workspace) {
  const Contender* owner = std::exchange(workspace.prepared_by, nullptr);
  if (owner != nullptr && owner->reset) owner->reset(workspace.context);
}

void BatchRunner::reset_all() {
  for (Workspace& workspace : workspaces_) reset(workspace);
}

BatchRunner::Workspace& BatchRunner::prepare(std::size_t contender, const SampleContext& context) {
  const SetupFrequency frequency = contest_->protocol.setup.frequency;
  if (frequency == SetupFrequency::implementation && contender != last_contender_)
    reset(workspace_of(last_contender_));
  last_contender_ = contender;

  Workspace& workspace = workspace_of(contender);
  if (frequency == SetupFrequency::sample && context.phase) reset(workspace);  // The warm-up's.
  if (workspace.prepared_by == nullptr) {
    const Contender& own = contest_->contenders[contender];
    workspace.cost =
        own.prepare ? by_wall_clock(own, [&] { own.prepare(context); }).time : Microseconds{};
    workspace.prepared_by = &own;
  }
  workspace.context = context;
  return workspace;
}

std::optional<events::Validation> BatchRunner::finish(std::size_t contender,
                                                      const SampleContext& context) {
  const Contender& own = contest_->contenders[contender];
  auto failure = own.finish_batch ? own.finish_batch() : std::nullopt;
  const SetupFrequency frequency = contest_->protocol.setup.frequency;
  // What failed may have left a shared workspace in any state.
  if (failure || frequency >= SetupFrequency::batch ||
      (frequency == SetupFrequency::sample && context.phase))
    reset(workspace_of(contender));
  return failure;
}

std::optional<events::Validation> BatchRunner::run_first(std::size_t contender,
                                                         const SampleContext& context) {
  const Contender& own = contest_->contenders[contender];
  prepare(contender, context);
  by_wall_clock(own, [&] { own.run(1); });
  return finish(contender, context);
}

Batch BatchRunner::run_together(std::size_t contender, std::uint64_t iterations,
                                const SampleContext& context) {
  const Contender& own = contest_->contenders[contender];
  const SetupPolicy& setup = contest_->protocol.setup;
  const Microseconds setup_cost = prepare(contender, context).cost;
  const std::function<void()> work = [&] { own.run(iterations); };
  Batch batch;
  batch.sample = own.timer ? own.timer(work) : by_wall_clock(own, work);
  batch.iteration_us = batch.sample.time.value / static_cast<double>(iterations);
  if (setup.frequency == SetupFrequency::iteration) batch.iteration_us += setup_cost.value;
  if (setup.timed) batch.sample.time.value += setup_cost.value;
  batch.failure = finish(contender, context);
  return batch;
}

Batch BatchRunner::run(std::size_t contender, std::uint64_t iterations,
                       const SampleContext& context) {
  if (contest_->protocol.setup.frequency != SetupFrequency::iteration)
    return run_together(contender, iterations, context);

  Batch whole;
  for (std::uint64_t i = 0; i < iterations && !whole.failure; ++i) {
    Batch one = run_together(contender, 1, context);
    whole.sample.time.value += one.sample.time.value;
    whole.iteration_us += one.iteration_us / static_cast<double>(iterations);
    whole.failure = std::move(one.failure);
    if (!whole.sample.invalid.empty()) continue;  // Keep the clock that goes with the reason.
    whole.sample.invalid = std::move(one.sample.invalid);
    whole.sample.clock_mhz = one.sample.clock_mhz;
  }
  return whole;
}

}  // namespace iron::measure
