// Choosing how many iterations make a batch.
#pragma once

#include <iron/measure/protocol.h>

#include <vector>

namespace iron::measure {

/// Learns each contender's pace from its warm-up
class Calibration {
 public:
  Calibration(const Protocol& protocol, std::size_t contenders);

  /// Return the size of a contender's next warm-up batch. These are short, so that most escape
  /// interruption.
  std::uint64_t warmup_iterations(std::size_t contender) const;

  /// Learn from a batch of that size. Return whether the size has stopped growing.
  bool record_warmup(std::size_t contender, double iteration_us);

  /// Return whether a full batch kept close to the pace of the warm-up
  bool is_steady(std::size_t contender, double iteration_us) const;

  /// Use the protocol's batch for a noisy machine from now on
  void shorten();

  /// Return the size of a contender's timed batches, given all those that take part
  std::uint64_t iterations(std::size_t contender, const std::vector<std::size_t>& field) const;

 private:
  struct Pace {
    std::vector<double> recent_us;
    double iteration_us = 0;
    std::uint64_t next_iterations = 1;
  };

  std::uint64_t iterations_in(double batch_us, std::size_t contender) const;

  CalibrationProtocol protocol_;
  bool amortises_setup_;
  double batch_us_;
  double short_batch_us_;
  std::vector<Pace> paces_;
};

}  // namespace iron::measure
