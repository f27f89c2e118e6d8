#pragma once

#include <iron/units.h>

#include <mutex>

#include "runtime/apple/gpu.h"

namespace iron::device::apple {

/// What is needed to report on a kernel's launch
struct KernelLabel {
  std::string name;
  std::vector<std::string> assertions = {};  ///< What a DSL kernel logs for each one that fails
};

/// Gathers dispatches, and runs them as one command buffer when something waits for them
///
/// So the host's delays never come between the launches that are timed. Any thread may call it.
class Queue {
 public:
  /// The most that wait. One more runs them.
  static constexpr std::size_t capacity = 1024;

  explicit Queue(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {}

  void add(Dispatch dispatch, std::shared_ptr<const KernelLabel> label);

  /// Run what is waiting, and print its log. Throws an `Error` for a fault or a failed assertion.
  void finish();

  /// Return the GPU's time on all that has run since the last call, or nothing if it gave none
  std::optional<Microseconds> take_time();

 private:
  void run_waiting();

  std::shared_ptr<Gpu> gpu_;
  std::mutex mutex_;
  std::vector<Dispatch> dispatches_;
  std::vector<std::shared_ptr<const KernelLabel>> labels_;  // Each kernel's, once.
  Microseconds time_{0};
  bool lacks_timestamps_ = false;
};

}  // namespace iron::device::apple
