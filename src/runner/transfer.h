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

/// Do the same for a buffer that exists
void fill(const Buffer& buffer, const BufferSource& source, bool poisoned = false);

/// Overwrite a buffer with elements that cannot pass for the wanted ones
void fill_with_poison(const Buffer& buffer, std::span<const std::byte> wanted);

/// Return a hash of what a buffer holds now
std::string contents_digest(const Buffer& buffer);

std::vector<std::byte> download(const Buffer& buffer);

}  // namespace iron::runner
