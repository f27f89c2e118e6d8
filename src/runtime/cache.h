#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "support/cache_folder.h"

namespace iron::device {

/// Compiled kernels, each under a digest of everything that went into it
///
/// An entry appears in one rename and ends in a checksum. So runs can share a cache with no lock,
/// a kill leaves no partial entry, and a damaged entry is only a miss. Past its limit, the least
/// recently used entries go. A key is a digest, a dot and a word.
class KernelCache {
 public:
  explicit KernelCache(Path folder, std::uint64_t limit = cache_limit())
      : folder_(std::move(folder)), limit_(limit) {}

  /// Return the cache in `IRON_CACHE_DIR`, or else in the user's cache folder
  static KernelCache standard() { return KernelCache(standard_cache_folder()); }

  /// Hold this while finding and making an entry, so that two threads do not both make it
  static std::unique_lock<std::mutex> reserve(std::string_view key);

  std::optional<std::string> find(std::string_view key) const;

  /// Return false if the entry could not be written, which only costs a later compile
  bool store(std::string_view key, std::string_view contents) const;

  /// Return an entry's file. A loader can open it as it is, since the checksum comes last.
  Path path_of(std::string_view key) const { return folder_ / key; }

 private:
  Path folder_;
  std::uint64_t limit_;
};

}  // namespace iron::device
