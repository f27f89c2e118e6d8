#include "runtime/sim/storage.h"

#include <algorithm>
#include <cstring>

#include "runtime/host/lazy_pages.h"

namespace iron::device::sim {

Storage::Storage(std::uint64_t number, std::byte* start, std::size_t bytes, Unwritten* unwritten)
    : number_(number),
      start_(start),
      bytes_(bytes),
      base_(std::bit_cast<std::uintptr_t>(start) & ~(coarsest_granule - 1)),
      unwritten_(unwritten) {}

bool Storage::contains(const std::byte* address) const {
  return std::bit_cast<std::uintptr_t>(address) - std::bit_cast<std::uintptr_t>(start_) < bytes_;
}

void Storage::extend_to(const std::byte* end) {
  bytes_ = std::max(bytes_, static_cast<std::size_t>(end - start_));
}

void Storage::refine(bool is_written, std::uint64_t granule_bytes) {
  const std::scoped_lock lock(mutex_);
  wants_tracking_ = wants_tracking_ || is_written;
  wanted_granule_ = std::min(wanted_granule_, granule_bytes);
}

void Storage::begin_attempt(bool has_several_groups) {
  for (std::size_t page = 0; page < is_saved_.size(); ++page) {
    if (is_saved_[page]) copy_page(page, true);
  }
  is_tracked_ = wants_tracking_;
  shift_ = static_cast<unsigned>(std::countr_zero(wanted_granule_));
  if (!is_tracked_) return;
  claims_.reset();
  if (has_several_groups)
    claims_ = reserve_pages(((offset_of(start_ + bytes_) >> shift_) + 1) * sizeof(Claim));
  if (backup_) return;
  backup_ = reserve_pages(unwritten_ != nullptr ? 2 * bytes_ : bytes_);
  is_saved_ = std::vector<std::atomic<bool>>((bytes_ / page_bytes) + 1);
}

void Storage::save(std::size_t page) {
  const std::scoped_lock lock(mutex_);
  if (is_saved_[page]) return;
  copy_page(page, false);
  is_saved_[page].store(true, std::memory_order_release);
}

void Storage::copy_page(std::size_t page, bool restores) {
  const std::size_t first = page * page_bytes;
  const auto copy = [&](void* live, std::byte* saved) {
    std::memcpy(restores ? live : saved, restores ? saved : live,
                std::min(page_bytes, bytes_ - first));
  };
  copy(start_ + first, backup_.get() + first);
  if (unwritten_ != nullptr) copy(unwritten_at(start_ + first), backup_.get() + bytes_ + first);
}

}  // namespace iron::device::sim
