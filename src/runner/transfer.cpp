#include "runner/transfer.h"

#include <algorithm>

#include "measure/compare.h"

namespace iron::runner {

Buffer upload(const BufferSource& source, const Device& device, bool poisoned) {
  constexpr std::size_t piece_bytes = 4 << 20;
  Buffer buffer = device.buffer(source.size(), source.dtype());
  // Zeros are written too: untouched host pages would all be one page, and read unrealistically
  // fast.
  std::vector<std::byte> piece;
  for (std::size_t offset = 0; offset < source.size_bytes(); offset += piece_bytes) {
    piece.resize(std::min(piece_bytes, source.size_bytes() - offset));
    source.copy_to(piece, offset / size_of(source.dtype()));
    if (poisoned) measure::poison(piece, source.dtype());
    buffer.write(piece, offset);
  }
  return buffer;
}

HostBytes::HostBytes(const Buffer& buffer, const DeviceInfo& device)
    : bytes_(static_cast<const std::byte*>(buffer.data()), buffer.size_bytes()) {
  if (!device.is_gpu) return;
  copy_.resize(buffer.size_bytes());
  buffer.read(copy_);
  bytes_ = copy_;
}

}  // namespace iron::runner
