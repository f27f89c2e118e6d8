#pragma once

#include <optional>

#include "runtime/cuda/context.h"

namespace iron::device::cuda {

struct ClockReading {
  unsigned megahertz;
  bool is_throttled;
};

/// Reads a GPU's clock through NVML, which is loaded at run time and need not be there
class ClockMonitor {
 public:
  explicit ClockMonitor(const Gpu& gpu);

  /// Return nothing if NVML is missing, or does not answer for this GPU
  std::optional<ClockReading> read() const;

 private:
  void* device_ = nullptr;
  unsigned max_megahertz_ = 0;
};

}  // namespace iron::device::cuda
