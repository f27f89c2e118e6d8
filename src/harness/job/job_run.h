#pragma once

#include <iron/error.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/setup/registry.h"
#include "harness/workload/workload.h"
#include "measure/records/records.h"

namespace iron::runner {

/// The phases that a worker reports for a job. A time limit counts `setting_up` and `running`.
namespace phase {
inline constexpr std::string_view setting_up = "setting up";
inline constexpr std::string_view compiling = "compiling";
inline constexpr std::string_view running = "running";
inline constexpr std::string_view next_case = "next case";  ///< The limit starts again.
inline constexpr std::string_view finished = events::Progress::finished;
}  // namespace phase

/// Return why a device cannot run the kernels of a setup, or ""
std::string reason_it_cannot_run(const detail::SetupData& setup, const device::Backend& backend);

/// Return an error's message, and after a fault of the GPU, how to find its cause
std::string with_advice(const Error& error);

/// One job on one device, in a worker
struct JobRun {
  const requests::JobOptions* options;
  std::shared_ptr<device::Backend> backend;
  const Job* job;
  std::size_t index;
  events::Subject subject;
  std::vector<std::string> selection = {};  ///< Arguments that pick out the current case

  /// Tell the supervisor, which then knows what to blame for a crash
  void enter(std::string_view phase, std::optional<double> limit_seconds = {}) const;

  /// Return a function that sends each warning about the current subject once
  Workload::Warn warner() const;

  /// Return why a setup is not for this device, or "". One that was asked for by name has to try.
  std::string reason_to_skip(const detail::SetupData& setup) const;

  /// Set the device's checks, for a setup and its rivals
  void set_checks(const detail::SetupData& setup) const;

  /// Do some work, and send an `error` record if it throws. The process ends if its GPU faults.
  void attempt(const std::function<void()>& work) const;
};

/// Return the run of a job whose shape is not yet known
JobRun run_of(const Job& job, std::size_t index, const requests::JobOptions& options,
              const std::shared_ptr<device::Backend>& backend);

}  // namespace iron::runner
