// Moving whole buffers to a device and back.
#pragma once

#include <iron/buffers.h>
#include <iron/device.h>

#include <vector>

namespace iron::runner {

/// Return a buffer with the source's elements, or if `poisoned`, with ones that cannot pass for
/// them
Buffer upload(const BufferSource& source, const Device& device, bool poisoned = false);

std::vector<std::byte> download(const Buffer& buffer);

}  // namespace iron::runner
