#pragma once

#include <chrono>
#include <vector>

#include "harness/job/output.h"

namespace iron::runner {

/// Sends a measurement's records in bursts
///
/// Each record wakes the supervisor and the CLI, which would take a core from the next sample.
class BufferedSink {
 public:
  /// Keep a record, and send all that are kept unless it is an observation soon after a burst
  void add(const events::Event& event) {
    constexpr std::chrono::milliseconds longest_wait(100);
    waiting_.push_back(events::to_record(event));
    if (!std::holds_alternative<events::Observation>(event) || Clock::now() - sent_ > longest_wait)
      flush();
  }

  void flush() {
    for (const events::Record& record : waiting_) send(record);
    waiting_.clear();
    sent_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<events::Record> waiting_;
  Clock::time_point sent_;
};

}  // namespace iron::runner
