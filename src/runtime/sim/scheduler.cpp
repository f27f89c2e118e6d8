#include "runtime/sim/scheduler.h"

#include <algorithm>
#include <utility>

#include "runtime/sim/checker.h"
#include "runtime/sim/simd_steps.h"

namespace iron::device::sim {

using StepKind = host::Step::Kind;

void Scheduler::begin_group(std::span<Lane> lanes, std::uint64_t shuffle) {
  lanes_ = lanes;
  simd_groups_.clear();
  for (std::size_t first = 0; first < lanes.size(); first += simd_size) {
    const std::uint32_t exists =
        ~0U >> (simd_size - std::min<std::size_t>(simd_size, lanes.size() - first));
    simd_groups_.push_back({.exists = exists, .ready = exists});
  }
  is_reversed_ = (shuffle & 1) != 0;
  rotation_ = static_cast<int>((shuffle >> 1) % simd_size);
  current_ = first_ = (shuffle >> 8) % simd_groups_.size();
}

bool Scheduler::find_ready() {
  const std::size_t count = simd_groups_.size();
  std::size_t idle = 0;
  while (true) {
    SimdGroup& group = simd_groups_[current_];
    if (group.ready == 0 && group.resting == 0 && group.waiting != 0) release_earliest_step();
    if (group.ready != 0) return true;
    group.ready = std::exchange(group.resting, 0);
    idle = group.ready != 0 ? 0 : idle + 1;
    current_ = (current_ + (is_reversed_ ? count - 1 : 1)) % count;
    if (idle < count) continue;
    if (!release_barrier()) return false;
    idle = 0;
  }
}

void Scheduler::release_earliest_step() {
  SimdGroup& group = simd_groups_[current_];
  Lane* lanes = &lanes_[current_ * simd_size];
  std::uint32_t earliest = ~0U;
  std::uint32_t active = 0;
  for_each_lane(group.waiting, [&](unsigned i) {
    if (lanes[i].step < earliest) active = 0;
    earliest = std::min(earliest, lanes[i].step);
    if (lanes[i].step == earliest) active |= 1U << i;
  });
  if (steps_[earliest].kind != StepKind::simdgroup_barrier) {
    perform(steps_[earliest], lanes, active, checker_);
  } else if (checker_ != nullptr) {
    check_simdgroup_barrier(lanes[std::countr_zero(active)], active);
  }
  group.waiting &= ~active;
  group.ready = active;
}

// After a divergent barrier all go on as if it had been whole, so one fault is not many findings.
bool Scheduler::release_barrier() {
  const auto found = std::ranges::find_if(
      simd_groups_, [](const SimdGroup& group) { return group.at_barrier != 0; });
  if (found == simd_groups_.end()) return false;
  if (checker_ != nullptr) {
    const auto simd_group = static_cast<std::size_t>(found - simd_groups_.begin());
    check_threadgroup_barrier(lanes_[(simd_group * simd_size) +
                                     static_cast<unsigned>(std::countr_zero(found->at_barrier))]);
  }
  for (SimdGroup& group : simd_groups_) group.ready = std::exchange(group.at_barrier, 0);
  current_ = first_;
  return true;
}

void Scheduler::check_simdgroup_barrier(const Lane& first, std::uint32_t active) {
  const Lane* absent = nullptr;
  for_each_lane(simd_groups_[current_].exists & ~active,
                [&](unsigned i) { note_absent(lanes_[(current_ * simd_size) + i], absent); });
  if (absent != nullptr) report_divergence(first, *absent);
  checker_->races().simdgroup_barrier(first.index / simd_size, first.operands[0]);
}

void Scheduler::check_threadgroup_barrier(const Lane& first) {
  const Lane* absent = nullptr;
  for (const Lane& lane : lanes_) {
    if ((simd_groups_[lane.index / simd_size].at_barrier & bit_of(lane)) == 0 ||
        lane.step != first.step || lane.operands[1] != first.operands[1])
      note_absent(lane, absent);
  }
  if (absent != nullptr) report_divergence(first, *absent);
  checker_->races().threadgroup_barrier(first.operands[0]);
}

bool Scheduler::has_returned(const Lane& lane) const {
  const SimdGroup& group = simd_groups_[lane.index / simd_size];
  return ((group.waiting | group.at_barrier) & bit_of(lane)) == 0;
}

// A thread that has returned may be allowed, and must not hide one that waits elsewhere.
void Scheduler::note_absent(const Lane& lane, const Lane*& worst) const {
  if (worst == nullptr || (has_returned(*worst) && !has_returned(lane))) worst = &lane;
}

void Scheduler::report_divergence(const Lane& waiting, const Lane& absent) {
  const host::Step& step = steps_[waiting.step];
  checker_->reporter().divergent_barrier(
      checker_->event(waiting.index, step.site), step.kind == StepKind::simdgroup_barrier,
      absent.index, has_returned(absent) ? std::nullopt : std::optional(steps_[absent.step].site));
}

}  // namespace iron::device::sim
