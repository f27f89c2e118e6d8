#include "runtime/sim/races.h"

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

}  // namespace

RaceDetector::RaceDetector(Launch& launch, Reporter& reporter)
    : launch_(&launch),
      reporter_(&reporter),
      has_fences_(launch.image().has_fences),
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
  counted_site_.reset();
  const unsigned shift = storage.granule_shift();
  const std::uint64_t offset = storage.offset_of(address);
  const std::uint64_t grain = lowest_bit(offset | extent.bytes);
  if (!storage.is_tracked() || grain >> shift == 0) {
    storage.refine(true, grain);
    throw Restart();
  }
  for (std::uint64_t granule = offset >> shift; granule << shift < offset + extent.bytes;
       ++granule) {
    const Extent where = part_of(extent, (granule << shift) - offset);
    const std::uint64_t key =
        (storage.number() << host::region_shift) | (granule / HistoryBlock::granules);
    add(sparse_[index_of(space)].block(key), granule, event, space, [&] { return where; });
    if (std::uint64_t* claims = storage.claims()) claim(claims[granule], event, where, space);
  }
}

// Groups that conflict give results that depend on their timing. So while they run side by side
// this only has to notice, and the launch starts again with one group after another.
void RaceDetector::claim(std::uint64_t& cell, const Event& event, const Extent& where,
                         Space space) {
  const std::uint64_t first_thread = event.group * group_volume_;
  const Claim mine{event.uses & 0xF, 0,
                   std::min(clock_.now - clock_.start, Claim::max_time) & Claim::max_time,
                   event.site & 0xFFFF, (first_thread + event.thread) & (Claim::max_threads - 1)};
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
    if (!is_foreign && old.is_shared != 0 && event.uses == plain_write && !has_fences_)
      reporter_->race_with_atomic_read(event, where);
    Claim next = mine;
    if (conflicts && is_foreign) {
      const Event earlier{old.thread / group_volume_,
                          static_cast<std::uint32_t>(old.thread % group_volume_),
                          static_cast<std::uint32_t>(old.site), static_cast<unsigned>(old.uses)};
      conflict(event, earlier, old.time, where, space);
    } else if (old.uses != 0) {
      next = combined(old, mine, is_foreign);
    }
    const auto next_bits = std::bit_cast<std::uint64_t>(next);
    if (next_bits == bits || __atomic_compare_exchange_n(&cell, &bits, next_bits, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return;
  }
}

void RaceDetector::conflict(const Event& later, const Event& earlier, std::uint32_t earlier_time,
                            const Extent& where, Space space) {
  if (has_fences_ &&
      fences_.orders({earlier.group, earlier.thread, earlier_time}, space, later.thread))
    return;
  if (std::exchange(counted_site_, earlier.site) != earlier.site)
    reporter_->race(later, earlier, where, space);
}

}  // namespace iron::device::sim
