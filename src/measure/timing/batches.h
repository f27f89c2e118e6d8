// Timing one batch, and the setups and resets around it.
#pragma once

#include <iron/measure/loop.h>

namespace iron::measure {

/// What came of a batch
struct Batch {
  Sample sample;            ///< With the cost of its setup, if that is timed
  double iteration_us = 0;  ///< What each iteration adds to the wait for a batch
  std::optional<events::Validation> failure;
};

/// Runs a contest's batches, and keeps its workspaces as the setup policy asks
class BatchRunner {
 public:
  explicit BatchRunner(const Contest& contest);

  Batch run(std::size_t contender, std::uint64_t iterations, const SampleContext& context);

  /// Run once without the contender's timer, behind which a device may not be able to load code
  std::optional<events::Validation> run_first(std::size_t contender, const SampleContext& context);

  /// Reset every workspace that is still prepared
  void reset_all();

 private:
  struct Workspace {
    const Contender* prepared_by = nullptr;
    SampleContext context;
    Microseconds cost;
  };

  Workspace& workspace_of(std::size_t contender);
  Workspace& prepare(std::size_t contender, const SampleContext& context);
  std::optional<events::Validation> finish(std::size_t contender, const SampleContext& context);
  Batch run_together(std::size_t contender, std::uint64_t iterations, const SampleContext& context);
  Sample by_wall_clock(const Contender& contender, const std::function<void()>& work) const;
  static void reset(Workspace& workspace);

  const Contest* contest_;
  std::vector<Workspace> workspaces_;
  std::size_t last_contender_ = 0;
};

}  // namespace iron::measure
