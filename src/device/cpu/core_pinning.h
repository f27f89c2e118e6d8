#pragma once

#include <cstddef>
#include <vector>

namespace iron::device {

/// Keeps each thread that runs CPU kernels on a core of its own, for as long as it lives
///
/// On a busy machine the scheduler may put two on one core. Each then spins through its time slice
/// waiting for the other, and a launch takes milliseconds whatever its work. This does nothing if
/// there are cores to spare, or if the user has bound the threads.
class CorePinning {
 public:
  CorePinning();
  CorePinning(const CorePinning&) = delete;
  CorePinning& operator=(const CorePinning&) = delete;
  ~CorePinning();

 private:
  std::vector<std::size_t> cores_;  // Empty if nothing was pinned.
};

}  // namespace iron::device
