#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

namespace iron::device {

/// Return zeroed memory, of which only the pages that get touched cost anything
std::shared_ptr<std::byte> reserve_pages(std::size_t bytes);

/// Scratch memory that is kept for its next use, since mapping it costs more than a small launch
class ReusedPages {
 public:
  /// Return memory that holds anything. The last result must no longer be in use.
  std::shared_ptr<std::byte> take(std::size_t bytes) {
    constexpr std::size_t most_kept = 256 << 20;
    if (bytes > most_kept) return reserve_pages(bytes);
    if (bytes > bytes_) pages_ = reserve_pages(bytes);
    bytes_ = std::max(bytes_, bytes);
    return pages_;
  }

 private:
  std::shared_ptr<std::byte> pages_;
  std::size_t bytes_ = 0;
};

}  // namespace iron::device
