// Learning whether code that Iron cannot look into reads its output.
#pragma once

#include <iron/device.h>

#include <cstdint>
#include <map>

namespace iron::runner {

/// Alters a few of the results in a buffer that started as zeros
///
/// A launch that only writes the buffer overwrites them. They change by a bit and stay non-zero,
/// since poison could send a kernel that does read them out of bounds, or round a full hash table.
class StaleElements {
 public:
  StaleElements(const Buffer& buffer, const DeviceInfo& device);

  /// Whether any is still as it was altered
  bool remain() const;

 private:
  Buffer buffer_;
  std::map<std::size_t, std::uint64_t> altered_;  // By byte offset.
};

}  // namespace iron::runner
