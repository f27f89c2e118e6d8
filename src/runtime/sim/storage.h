// Device memory as the checker sees it: which group has used each granule, and how to undo writes.
#pragma once

#include <atomic>
#include <bit>
#include <mutex>
#include <vector>

#include "runtime/sim/happens_before/ordering.h"
#include "runtime/sim/host_kernel.h"

namespace iron::device::sim {

/// The one access to a granule that is kept between groups: of those so far, the one with most
/// rivals
struct Claim {
  static constexpr std::uint64_t max_threads = std::uint64_t{1} << 43;

  std::uint64_t uses : 4;       ///< 0 if nothing has touched the granule
  std::uint64_t is_shared : 1;  ///< Whether some other group has
  std::uint64_t site : 16;
  std::uint64_t thread : 43;  ///< Counted through the whole grid, group by group
};

/// The bytes of one buffer, or of several that overlap
///
/// Checking starts from two guesses that save most of its cost: memory that the kernel does not
/// plainly write needs no history, and no access is finer than an element. An access that proves
/// one wrong asks for a refinement, and the launch starts again.
class Storage {
 public:
  Storage(std::uint64_t number, std::byte* start, std::size_t bytes, Unwritten* unwritten);

  std::uint64_t number() const { return number_; }
  bool contains(const std::byte* address) const;
  void extend_to(const std::byte* end);

  /// Ask that the next attempt keep a history, with granules of at most this many bytes
  void refine(bool is_written, std::uint64_t granule_bytes);

  /// Undo the last attempt's writes, and forget its claims
  void begin_attempt(bool has_several_groups);

  bool is_tracked() const { return is_tracked_; }
  unsigned granule_shift() const { return shift_; }

  /// Return the bytes from the first granule's start
  std::uint64_t offset_of(const std::byte* address) const {
    return std::bit_cast<std::uintptr_t>(address) - base_;
  }

  /// Return null if the launch is one group
  std::uint64_t* claims() const { return reinterpret_cast<std::uint64_t*>(claims_.get()); }

  /// Return the flags of bytes from this one on that nothing has written, or null if there are none
  std::uint8_t* unwritten_at(const std::byte* address) const {
    return unwritten_ != nullptr ? unwritten_->bytes.data() + (address - unwritten_->start)
                                 : nullptr;
  }

  /// Call before each write
  void back_up(const std::byte* address, std::uint64_t bytes) {
    const auto first = static_cast<std::size_t>(address - start_);
    for (std::size_t page = first / page_bytes; page * page_bytes < first + bytes; ++page) {
      if (!is_saved_[page].load(std::memory_order_acquire)) save(page);
    }
  }

 private:
  static constexpr std::size_t page_bytes = 4096;
  static constexpr std::uint64_t coarsest_granule = 4;

  void save(std::size_t page);
  void copy_page(std::size_t page, bool restores);

  std::uint64_t number_;
  std::byte* start_;
  std::size_t bytes_;
  std::uintptr_t base_;
  Unwritten* unwritten_;
  bool is_tracked_ = false;
  unsigned shift_ = 0;
  std::shared_ptr<std::byte> claims_;
  std::shared_ptr<std::byte> backup_;
  std::vector<std::atomic<bool>> is_saved_;

  std::mutex mutex_;
  bool wants_tracking_ = false;
  std::uint64_t wanted_granule_ = coarsest_granule;
};

}  // namespace iron::device::sim
