// Finding races by happens-before, whatever order the threads really ran in.
#pragma once

#include "runtime/sim/fences.h"
#include "runtime/sim/history.h"
#include "runtime/sim/launch.h"
#include "runtime/sim/reporter.h"

namespace iron::device::sim {

class RaceDetector {
 public:
  RaceDetector(Launch& launch, Reporter& reporter);

  void begin_group(std::uint64_t group, std::uint32_t threads);
  void threadgroup_barrier(unsigned flags);
  void simdgroup_barrier(std::uint32_t simd_group, unsigned flags);
  void fence(std::uint32_t thread, unsigned flags, unsigned scope);

  /// Call after checking the access itself
  void atomic(std::uint32_t thread, const void* address, bool reads, bool writes) {
    if (has_fences_) fences_.atomic(thread, address, reads, writes);
  }

  /// `offset` is from the start of all the group's threadgroup memory
  void check_threadgroup(const Event& event, const Extent& extent, std::uint64_t offset) {
    counted_site_.reset();
    const unsigned shift = threadgroup_shift_;
    const std::uint64_t grain = lowest_bit(offset | extent.bytes);
    if (grain >> shift == 0) launch_->restart_with_threadgroup_granule(grain);
    for (std::uint64_t granule = offset >> shift; granule << shift < offset + extent.bytes;
         ++granule) {
      add(threadgroup_[granule / HistoryBlock::granules], granule, event, Space::threadgroup,
          [&] { return part_of(extent, (granule << shift) - offset); });
    }
  }

  void check_device(const Event& event, const Extent& extent, Space space, Storage& storage,
                    const std::byte* address);

 private:
  static std::uint64_t lowest_bit(std::uint64_t bits) { return bits & (~bits + 1); }
  static Extent part_of(const Extent& extent, std::uint64_t skipped) {
    return {extent.region, extent.offset + static_cast<std::int64_t>(skipped), 1};
  }

  template <class Where>
  void add(HistoryBlock& block, std::uint64_t granule, const Event& event, Space space,
           const Where& where) {
    const Touch touch{clock_.now, static_cast<std::uint16_t>(event.site),
                      static_cast<std::uint16_t>(event.thread & 0xFFF),
                      static_cast<std::uint16_t>(event.uses & 0xF)};
    const Horizon horizon{clock_.group_barrier[index_of(space)],
                          clock_.simd_barrier[index_of(space)][event.thread / simd_size]};
    block.add(granule % HistoryBlock::granules, touch, horizon, [&](const Touch& old) {
      conflict(event, {event.group, old.thread, old.site, old.use}, old.time - clock_.start,
               where(), space);
    });
  }

  void claim(std::uint64_t& cell, const Event& event, const Extent& where, Space space);
  void conflict(const Event& later, const Event& earlier, std::uint32_t earlier_time,
                const Extent& where, Space space);

  Launch* launch_;
  Reporter* reporter_;
  bool has_fences_;
  unsigned threadgroup_shift_;
  std::uint64_t group_volume_;
  std::optional<std::uint32_t> counted_site_;  // An access counts once, however many granules race.
  GroupClock clock_;
  Fences fences_{clock_};
  std::vector<HistoryBlock> threadgroup_;
  std::array<SparseHistory, shared_spaces> sparse_;  // For device memory and for textures.
};

}  // namespace iron::device::sim
