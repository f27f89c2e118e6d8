#include "runtime/cache.h"

#include <iron/error.h>

#include <array>

#include "support/hash.h"

namespace iron::device {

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
  if (checksum != digest({key, contents})) return std::nullopt;
  std::filesystem::last_write_time(path_of(key), std::filesystem::file_time_type::clock::now(),
                                   absent);
  return contents;
}

bool KernelCache::store(std::string_view key, std::string_view contents) const {
  if (folder_.empty()) return false;
  // Counting the folder is slow, so it is done by lot: about once for each 64th of the limit that
  // is stored. The eighth that it leaves free then all but never fills.
  if (hash64(key) % (limit_ / 64 + 1) < contents.size() + digest_size)
    trim_cache(folder_, limit_ - (limit_ / 8));
  try {
    write_file(path_of(key), std::string(contents) + digest({key, contents}));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace iron::device
