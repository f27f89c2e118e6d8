#pragma once

#include <iron/device.h>
#include <iron/units.h>

#include <functional>

#include "runtime/backend.h"
#include "runtime/cuda/clock_monitor.h"
#include "runtime/cuda/context.h"

namespace iron::device::cuda {

/// Times work on the default stream with events, from a cold L2 and with no gaps from the host
///
/// A kernel holds the stream while the events and the work are queued behind it. Otherwise the
/// host's time to launch would be counted whenever the GPU got there first.
class Timer {
 public:
  Timer(const Context& context, const CodeStore& store);

  /// Return the cubin of the kernel that holds the stream
  static std::string blocker_code(int capability, const CodeStore& store);

  /// The context must be current
  Sample time(const std::function<void(Stream)>& work, Hold hold) const;

 private:
  std::size_t flush_bytes_;
  std::shared_ptr<void> flush_buffer_;
  std::shared_ptr<void> gate_;
  std::shared_ptr<void> blocker_;
  std::shared_ptr<void> start_;
  std::shared_ptr<void> stop_;
  ClockMonitor clock_;
};

}  // namespace iron::device::cuda
