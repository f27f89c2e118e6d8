#include "device/cache.h"

#include <iron/error.h>

#include <array>

#include "support/hash.h"
#include "support/text.h"

namespace iron::device {

KernelCache KernelCache::standard() {
  if (const std::string chosen = environment("IRON_CACHE_DIR"); !chosen.empty()) {
    return KernelCache(std::filesystem::absolute(chosen));
  }
  // With no home there is no cache. A shared folder would let another user plant code in it.
  return KernelCache(user_cache_folder());
}

std::unique_lock<std::mutex> KernelCache::reserve(std::string_view key) {
  static std::array<std::mutex, 256> stripes;
  return std::unique_lock(stripes[hash64(key) % stripes.size()]);
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  std::error_code absent;
  if (folder_.empty() || !std::filesystem::is_regular_file(path_of(key), absent))
    return std::nullopt;
  std::string contents;
  try {
    contents = read_file(path_of(key));
  } catch (const Error&) {
    return std::nullopt;
  }
  if (contents.size() < digest_size) return std::nullopt;
  const std::string checksum = contents.substr(contents.size() - digest_size);
  contents.resize(contents.size() - digest_size);
  return checksum == digest({key, contents}) ? std::optional(contents) : std::nullopt;
}

bool KernelCache::store(std::string_view key, std::string_view contents) const {
  if (folder_.empty()) return false;
  try {
    write_file(path_of(key), std::string(contents) + digest({key, contents}));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace iron::device
