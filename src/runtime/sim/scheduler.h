// Which of a group's threads runs next.
#pragma once

#include <iron/grid.h>

#include <span>
#include <vector>

#include "runtime/sim/lane.h"

namespace iron::device::sim {

class Checker;

/// Each thread runs until it waits at a step. When no lane of a SIMD-group can run, those at the
/// earliest step in the source go on, and are its active lanes. That is how lanes reconverge.
class Scheduler {
 public:
  /// `checker` is null for unchecked code
  Scheduler(const Image& image, Checker* checker) : steps_(image.steps.data()), checker_(checker) {}

  /// 0 for `shuffle` runs threads in order
  void begin_group(std::span<Lane> lanes, std::uint64_t shuffle);

  void wait(Lane& lane, std::uint32_t step) {
    lane.step = step;
    SimdGroup& group = simd_groups_[current_];
    (steps_[step].kind == host::Step::Kind::threadgroup_barrier ? group.at_barrier
                                                                : group.waiting) |= bit_of(lane);
  }

  /// Let every other thread have a turn first
  void rest(const Lane& lane) { simd_groups_[current_].resting |= bit_of(lane); }

  /// Return the thread to run, or null when all have returned
  Lane* next() {
    if (simd_groups_[current_].ready == 0 && !find_ready()) return nullptr;
    std::uint32_t& ready = simd_groups_[current_].ready;
    const std::uint32_t turned = std::rotr(ready, rotation_);
    const auto lane =
        static_cast<unsigned>(
            (is_reversed_ ? 31 - std::countl_zero(turned) : std::countr_zero(turned)) + rotation_) %
        simd_size;
    ready &= ~(1U << lane);
    return &lanes_[(current_ * simd_size) + lane];
  }

 private:
  // A lane that is in none of these masks is running, or has returned.
  struct SimdGroup {
    std::uint32_t exists = 0;
    std::uint32_t ready = 0;
    std::uint32_t resting = 0;
    std::uint32_t waiting = 0;
    std::uint32_t at_barrier = 0;
  };

  static std::uint32_t bit_of(const Lane& lane) { return 1U << (lane.index % simd_size); }

  bool find_ready();
  void release_earliest_step();
  bool release_barrier();
  void check_simdgroup_barrier(const Lane& first, std::uint32_t active);
  void check_threadgroup_barrier(const Lane& first);
  bool has_returned(const Lane& lane) const;
  void note_absent(const Lane& lane, const Lane*& worst) const;
  void report_divergence(const Lane& waiting, const Lane& absent);

  const host::Step* steps_;
  Checker* checker_;
  std::span<Lane> lanes_;
  std::vector<SimdGroup> simd_groups_;
  std::size_t first_ = 0;
  std::size_t current_ = 0;
  int rotation_ = 0;
  bool is_reversed_ = false;
};

}  // namespace iron::device::sim
