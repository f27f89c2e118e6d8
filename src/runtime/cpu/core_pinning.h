#pragma once

#include <pthread.h>

#include <cstddef>
#include <vector>

namespace iron::device {

/// Keeps each thread that runs CPU kernels on a core of its own, for as long as it lives
///
/// The scheduler may otherwise put two on one core for a while, and move the times. This does
/// nothing if there are cores to spare, or if the user has bound the threads.
class CorePinning {
 public:
  CorePinning();
  CorePinning(const CorePinning&) = delete;
  CorePinning& operator=(const CorePinning&) = delete;
  ~CorePinning();

 private:
  std::vector<std::size_t> cores_;
  std::vector<pthread_t> threads_;  // Those that were pinned.
};

}  // namespace iron::device
