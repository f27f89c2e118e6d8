#include "runtime/sim/races.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace iron::device::sim {
namespace {

// A clock that has run this long starts again between groups, well before it could wrap.
constexpr std::uint32_t old_age = 1U << 30;

bool has_all_rivals_of(unsigned uses, unsigned others) {
  return (rivals_of(others) & ~rivals_of(uses)) == 0;
}

// Keeps the identity of the access with more rivals. Of equals that is an earlier group's, which
// the current group could yet race with, or else the later one.
Claim combined(Claim old, Claim mine, bool is_foreign) {
  const auto old_uses = static_cast<unsigned>(old.uses);
  const auto my_uses = static_cast<unsigned>(mine.uses);
  const bool keeps_old =
      is_foreign ? has_all_rivals_of(old_uses, my_uses) : !has_all_rivals_of(my_uses, old_uses);
  Claim both = keeps_old ? old : mine;
  both.uses = (old_uses | my_uses) & 0xF;
  both.is_shared = is_foreign || old.is_shared != 0 ? 1 : 0;
  return both;
}

FindingKind class_by_threads(const Event& a, const Event& b) {
  const bool same_simd = a.group == b.group && a.thread / simd_size == b.thread / simd_size;
  return same_simd ? FindingKind::simdgroup_race : FindingKind::data_race;
}

}  // namespace

RaceDetector::RaceDetector(Launch& launch, Reporter& reporter, const std::byte* threadgroup_memory)
    : launch_(&launch),
      reporter_(&reporter),
      threadgroup_memory_(threadgroup_memory),
      has_fences_(launch.image().has_fences),
      has_full_history_(launch.knows_contested()),
      threadgroup_shift_(launch.threadgroup_shift()),
      group_volume_(launch.grid().group_size().volume()),
      threadgroup_(((launch.threadgroup_bytes() >> threadgroup_shift_) / HistoryBlock::granules) +
                   1) {}

void RaceDetector::begin_group(std::uint64_t group, std::uint32_t threads) {
  if (clock_.now > old_age) {
    clock_ = {};
    threadgroup_ = std::vector<HistoryBlock>(threadgroup_.size());
    sparse_ = {};
  }
  if (has_fences_) fences_.begin_group(group, threads);
  full_[index_of(Space::threadgroup)].clear();
  threadgroup_barrier(~0U);
  clock_.start = clock_.now;
}

void RaceDetector::threadgroup_barrier(unsigned flags) {
  ++clock_.now;
  for (std::size_t space = 0; space < shared_spaces; ++space) {
    if (((flags >> space) & 1) == 0) continue;
    clock_.group_barrier[space] = clock_.now;
    sparse_[space].recycle();
  }
  if (has_fences_) fences_.barrier(0, max_group_size);
}

void RaceDetector::simdgroup_barrier(std::uint32_t simd_group, unsigned flags) {
  ++clock_.now;
  for (std::size_t space = 0; space < shared_spaces; ++space) {
    if (((flags >> space) & 1) != 0) clock_.simd_barrier[space][simd_group] = clock_.now;
  }
  if (has_fences_) fences_.barrier(simd_group * simd_size, simd_size);
}

void RaceDetector::fence(std::uint32_t thread, unsigned flags, unsigned scope) {
  ++clock_.now;
  fences_.fence(thread, flags, scope);
}

void RaceDetector::check_device(const Event& event, const Extent& extent, Space space,
                                Storage& storage, const std::byte* address) {
  begin_access();
  const unsigned shift = storage.granule_shift();
  const std::uint64_t offset = storage.offset_of(address);
  const std::uint64_t grain = lowest_bit(offset | extent.bytes);
  if (!storage.is_tracked() || grain >> shift == 0) {
    storage.refine(true, grain);
    throw Restart();
  }
  for (std::uint64_t granule = offset >> shift; granule << shift < offset + extent.bytes;
       ++granule) {
    const Granule place = place_in(extent, address, (granule << shift) - offset, shift, space);
    if (has_full_history_) {
      add_in_full(event, place);
      continue;
    }
    const std::uint64_t key =
        (storage.number() << host::region_shift) | (granule / HistoryBlock::granules);
    add(sparse_[index_of(space)].block(key), granule, event, space, [&] { return place; });
    if (std::uint64_t* claims = storage.claims()) claim(claims[granule], event, place);
  }
}

// Groups that conflict give results that depend on their timing. So while they run side by side
// this only has to notice, and the launch starts again with one group after another.
void RaceDetector::claim(std::uint64_t& cell, const Event& event, const Granule& granule) {
  const std::uint64_t first_thread = event.group * group_volume_;
  const Claim mine{event.uses & 0xF, 0, event.site & 0xFFFF,
                   (first_thread + event.thread) & (Claim::max_threads - 1)};
  // Guessing that it is untouched saves reading the page, and then faulting again to write it.
  std::uint64_t bits =
      (event.uses & plain_write) != 0 ? 0 : __atomic_load_n(&cell, __ATOMIC_RELAXED);
  for (;;) {
    const auto old = std::bit_cast<Claim>(bits);
    const bool is_foreign = old.uses != 0 && old.thread - first_thread >= group_volume_;
    const bool conflicts = (rivals_of(event.uses) & old.uses) != 0;
    if (conflicts && (is_foreign || old.is_shared != 0) && launch_->is_parallel())
      launch_->restart_in_order();
    // This group's own claim has displaced the other's, which can only have been an atomic read.
    if (!is_foreign && old.is_shared != 0 && event.uses == plain_write)
      has_fences_ ? launch_->contest(key_of(granule))
                  : reporter_->race_with_atomic_read(event, granule.extent);
    Claim next = mine;
    if (conflicts && is_foreign) {
      const Event earlier{old.thread / group_volume_,
                          static_cast<std::uint32_t>(old.thread % group_volume_),
                          static_cast<std::uint32_t>(old.site), static_cast<unsigned>(old.uses)};
      conflict(event, earlier, granule);
    } else if (old.uses != 0) {
      next = combined(old, mine, is_foreign);
    }
    const auto next_bits = std::bit_cast<std::uint64_t>(next);
    if (next_bits == bits || __atomic_compare_exchange_n(&cell, &bits, next_bits, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return;
  }
}

void RaceDetector::conflict(const Event& later, const Event& earlier, const Granule& granule) {
  has_fences_ ? launch_->contest(key_of(granule)) : race(later, earlier, granule);
}

// Threadgroup memory moves between attempts.
std::uint64_t RaceDetector::key_of(const Granule& granule) const {
  return granule.space == Space::threadgroup
             ? static_cast<std::uint64_t>(granule.data - threadgroup_memory_)
             : std::bit_cast<std::uintptr_t>(granule.data);
}

void RaceDetector::add_in_full(const Event& event, const Granule& granule) {
  if (!launch_->is_contested(key_of(granule))) return;
  const Horizon horizon = horizon_of(event, granule.space);
  const auto is_ordered = [&](const Event& earlier, std::uint32_t time) {
    const bool same_group = earlier.group == event.group;
    const bool same_simd = earlier.thread / simd_size == event.thread / simd_size;
    if (same_group && (earlier.thread == event.thread ||
                       clock_.start + time < std::max(horizon.group, same_simd ? horizon.simd : 0)))
      return true;
    if (!fences_.orders({earlier.group, earlier.thread, time}, granule.space, event.thread)) {
      race(event, earlier, granule);
      return false;
    }
    if (!same_group && earlier.uses == plain_write && !launch_->is_coherent(granule.extent.region))
      report(FindingKind::missing_coherent, event, earlier, granule);
    return true;
  };
  full_[index_of(granule.space)].add(key_of(granule), event, clock_.now - clock_.start, is_ordered);
}

void RaceDetector::race(const Event& later, const Event& earlier, const Granule& granule) {
  if (later.uses != plain_write || earlier.uses != plain_write)
    return report(class_by_threads(later, earlier), later, earlier, granule);
  RacingStore& store = racing_stores_.emplace_back(RacingStore{later, earlier, granule});
  std::memcpy(&store.overwritten, granule.data, granule.bytes);
}

void RaceDetector::settle_store() {
  for (const auto& [later, earlier, granule, overwritten] : racing_stores_) {
    const bool is_same = std::memcmp(&overwritten, granule.data, granule.bytes) == 0;
    report(is_same ? FindingKind::same_value_race : class_by_threads(later, earlier), later,
           earlier, granule);
  }
  racing_stores_.clear();
}

void RaceDetector::report(FindingKind kind, const Event& later, const Event& earlier,
                          const Granule& granule) {
  if (std::ranges::count(counted_, std::pair(earlier.site, kind)) > 0) return;
  counted_.emplace_back(earlier.site, kind);
  reporter_->race(kind, later, earlier, granule.extent, granule.space);
}

}  // namespace iron::device::sim
