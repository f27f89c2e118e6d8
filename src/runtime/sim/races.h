// Finding races by happens-before, whatever order the threads really ran in.
#pragma once

#include "runtime/sim/full_history.h"
#include "runtime/sim/happens_before/fences.h"
#include "runtime/sim/happens_before/history.h"
#include "runtime/sim/launch.h"
#include "runtime/sim/reporter.h"

namespace iron::device::sim {

class RaceDetector {
 public:
  RaceDetector(Launch& launch, Reporter& reporter, const std::byte* threadgroup_memory);

  void begin_group(std::uint64_t group, std::uint32_t threads);
  void threadgroup_barrier(unsigned flags);
  void simdgroup_barrier(std::uint32_t simd_group, unsigned flags);
  void fence(std::uint32_t thread, unsigned flags, unsigned scope);

  /// Call after checking the access itself
  void atomic(std::uint32_t thread, const void* address, bool reads, bool writes) {
    if (has_fences_) fences_.atomic(thread, address, reads, writes);
  }

  /// `offset` is from the start of all the group's threadgroup memory
  void check_threadgroup(const Event& event, const Extent& extent, std::uint64_t offset,
                         const std::byte* address) {
    begin_access();
    const unsigned shift = threadgroup_shift_;
    const std::uint64_t grain = lowest_bit(offset | extent.bytes);
    if (grain >> shift == 0) launch_->restart_with_threadgroup_granule(grain);
    for (std::uint64_t granule = offset >> shift; granule << shift < offset + extent.bytes;
         ++granule) {
      const auto place = [&] {
        return place_in(extent, address, (granule << shift) - offset, shift, Space::threadgroup);
      };
      if (has_full_history_)
        add_in_full(event, place());
      else
        add(threadgroup_[granule / HistoryBlock::granules], granule, event, Space::threadgroup,
            place);
    }
  }

  void check_device(const Event& event, const Extent& extent, Space space, Storage& storage,
                    const std::byte* address);

  /// Report the races of the last store, whose class depends on the value that it has since stored
  void settle_store();

 private:
  struct Granule {
    Extent extent;  // Of its first byte.
    const std::byte* data;
    std::size_t bytes;
    Space space;
  };
  struct RacingStore {
    Event later;
    Event earlier;
    Granule granule;
    std::uint32_t overwritten = 0;
  };

  static std::uint64_t lowest_bit(std::uint64_t bits) { return bits & (~bits + 1); }
  static Granule place_in(const Extent& extent, const std::byte* address, std::uint64_t skipped,
                          unsigned shift, Space space) {
    return {{extent.region, extent.offset + static_cast<std::int64_t>(skipped), 1},
            address + skipped,
            std::size_t{1} << shift,
            space};
  }

  void begin_access() {
    if (!racing_stores_.empty()) settle_store();
    counted_.clear();
  }

  Horizon horizon_of(const Event& event, Space space) const {
    return {clock_.group_barrier[index_of(space)],
            clock_.simd_barrier[index_of(space)][event.thread / simd_size]};
  }

  template <class Place>
  void add(HistoryBlock& block, std::uint64_t granule, const Event& event, Space space,
           const Place& place) {
    const Touch touch{clock_.now, static_cast<std::uint16_t>(event.site),
                      static_cast<std::uint16_t>(event.thread & 0xFFF),
                      static_cast<std::uint16_t>(event.uses & 0xF)};
    block.add(granule % HistoryBlock::granules, touch, horizon_of(event, space),
              [&](const Touch& old) {
                conflict(event, {event.group, old.thread, old.site, old.use}, place());
              });
  }

  std::uint64_t key_of(const Granule& granule) const;
  void add_in_full(const Event& event, const Granule& granule);
  void claim(std::uint64_t& cell, const Event& event, const Granule& granule);
  void conflict(const Event& later, const Event& earlier, const Granule& granule);
  void race(const Event& later, const Event& earlier, const Granule& granule);
  void report(FindingKind kind, const Event& later, const Event& earlier, const Granule& granule);

  Launch* launch_;
  Reporter* reporter_;
  const std::byte* threadgroup_memory_;
  bool has_fences_;
  bool has_full_history_;
  unsigned threadgroup_shift_;
  std::uint64_t group_volume_;
  // An access counts once for each site and class, however many granules race.
  std::vector<std::pair<std::uint32_t, FindingKind>> counted_;
  std::vector<RacingStore> racing_stores_;
  GroupClock clock_;
  Fences fences_{clock_};
  std::vector<HistoryBlock> threadgroup_;
  std::array<SparseHistory, shared_spaces> sparse_;  // For device memory and for textures.
  std::array<FullHistory, shared_spaces> full_;
};

}  // namespace iron::device::sim
