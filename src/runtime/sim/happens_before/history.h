// The accesses to each piece of memory that a group's next access could race with.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/sim/happens_before/ordering.h"

namespace iron::device::sim {

struct Touch {
  std::uint32_t time;
  std::uint16_t site;
  std::uint16_t thread : 12;
  std::uint16_t use : 4;
};

/// The last barriers that order what one thread sees of one kind of memory
struct Horizon {
  std::uint32_t group;
  std::uint32_t simd;
};

/// The history of a run of granules
///
/// Three touches a granule are enough: the last write, and two readers of which a writer can be at
/// most one. Touches from before the last barrier count as empty, so nothing is ever cleared.
class HistoryBlock {
 public:
  static constexpr std::size_t granules = 16;

  /// Add a touch, and call `on_race` with each earlier one that it races with
  template <class OnRace>
  void add(std::size_t granule, Touch touch, Horizon horizon, const OnRace& on_race) {
    Survey survey;
    visit(first_[granule], touch, horizon, survey, on_race);
    if (others_) {
      for (Touch& old : (*others_)[granule]) visit(old, touch, horizon, survey, on_race);
    }
    if (survey.is_implied) return;
    if (survey.vacant != nullptr) {
      *survey.vacant = touch;
    } else if (!others_) {
      others_ = std::make_unique<Others>();
      (*others_)[granule].front() = touch;
    } else if (!survey.has_peer) {
      (*others_)[granule].back() = touch;
    }
  }

 private:
  using Others = std::array<std::array<Touch, 2>, granules>;

  struct Survey {
    Touch* vacant = nullptr;
    bool is_implied = false;  // By the same thread's write.
    bool has_peer = false;    // A touch of the same kind from the same SIMD-group.
  };

  template <class OnRace>
  [[gnu::always_inline]] static void visit(Touch& old, Touch touch, Horizon horizon, Survey& survey,
                                           const OnRace& on_race) {
    if (old.time >= horizon.group) {
      const bool same_thread = old.thread == touch.thread;
      const bool same_simd = old.thread / simd_size == touch.thread / simd_size;
      const bool is_ordered = same_thread || (same_simd && old.time < horizon.simd);
      if (!is_ordered && (rivals_of(touch.use) & old.use) != 0) on_race(old);
      // Whatever races with an outdated touch from now on races with the new one too.
      // Two writes that race both stay, since a race between stores of one value may be allowed.
      const bool is_outdated = old.use == touch.use ? is_ordered : touch.use == plain_write;
      if (!is_outdated) {
        survey.is_implied |= same_thread && old.time == touch.time && old.use == plain_write;
        survey.has_peer |= same_simd && old.use == touch.use;
        return;
      }
      old.time = 0;
    }
    if (survey.vacant == nullptr) survey.vacant = &old;
  }

  std::array<Touch, granules> first_ = {};
  std::unique_ptr<Others> others_;  // Most device memory is only ever one thread's.
};

/// The blocks for the device memory that a group has touched since its last barrier
class SparseHistory {
 public:
  HistoryBlock& block(std::uint64_t key) {
    std::size_t slot = first_slot(key);
    for (; table_[slot] != nullptr; slot = next_slot(slot)) {
      if (table_[slot]->key == key) return table_[slot]->block;
    }
    return insert(key, slot);
  }

  /// Let the blocks be used for other memory. A barrier must have outdated all that is in them.
  void recycle();

 private:
  struct Entry {
    std::uint64_t key = 0;
    HistoryBlock block;
  };

  std::size_t first_slot(std::uint64_t key) const { return (key * 0x9E3779B97F4A7C15) >> shift_; }
  std::size_t next_slot(std::size_t slot) const { return (slot + 1) & (table_.size() - 1); }
  std::size_t find(std::uint64_t key, const Entry* wanted) const;
  HistoryBlock& insert(std::uint64_t key, std::size_t slot);

  std::deque<Entry> entries_;
  std::size_t used_ = 0;
  unsigned shift_ = 64 - 6;
  std::vector<Entry*> table_ = std::vector<Entry*>(std::size_t{1} << (64 - shift_));
};

}  // namespace iron::device::sim
