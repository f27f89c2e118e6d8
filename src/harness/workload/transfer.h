// Moving whole buffers to a device and back.
#pragma once

#include <iron/buffers.h>
#include <iron/device.h>

#include <span>
#include <string>
#include <vector>

namespace iron::runner {

/// Return a buffer with the source's elements, or if `poisoned`, with ones that cannot pass for
/// them
Buffer upload(const BufferSource& source, const Device& device, bool poisoned = false);

/// A buffer's bytes on the host: its own if they are there already, and else a copy
class HostBytes {
 public:
  HostBytes(const Buffer& buffer, const DeviceInfo& device);
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;

  std::span<const std::byte> get() const { return bytes_; }

 private:
  std::vector<std::byte> copy_;
  std::span<const std::byte> bytes_;
};

/// Do the same for a buffer that exists
void fill(const Buffer& buffer, const BufferSource& source, bool poisoned = false);

/// Overwrite a buffer with elements that cannot pass for the wanted ones
void fill_with_poison(const Buffer& buffer, std::span<const std::byte> wanted);

/// Return a hash of what a buffer holds now
std::string contents_digest(const Buffer& buffer);

}  // namespace iron::runner
