#include "runtime/apple/memory.h"

#include <bit>
#include <cstring>

#include "support/errors.h"

namespace iron::device::apple {
namespace {

// An empty view at the end of a buffer must still have an offset inside it.
constexpr std::size_t spare_bytes = 16;

}  // namespace

Memory::Memory(std::shared_ptr<Gpu> gpu)
    : gpu_(std::move(gpu)), max_bytes_(gpu_->traits().max_buffer_bytes - spare_bytes) {}

std::shared_ptr<void> Memory::allocate(std::size_t bytes) {
  if (bytes > max_bytes_) {
    throw system_error("cannot allocate {} bytes: a buffer on this GPU has at most {}", bytes,
                       max_bytes_);
  }
  const SharedBuffer buffer = gpu_->allocate(bytes + spare_bytes);
  std::memset(buffer.contents, 0, bytes);
  std::shared_ptr<void> memory(buffer.contents, [self = shared_from_this()](void* start) {
    const std::scoped_lock lock(self->mutex_);
    self->allocations_.erase(std::bit_cast<std::uintptr_t>(start));
  });
  const std::scoped_lock lock(mutex_);
  allocations_.emplace(std::bit_cast<std::uintptr_t>(buffer.contents),
                       Allocation{buffer.object, bytes, buffer.gpu_address});
  return memory;
}

std::optional<Memory::Place> Memory::find(const std::byte* start, std::size_t bytes) const {
  const auto address = std::bit_cast<std::uintptr_t>(start);
  const std::scoped_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const auto& [first, allocation] = *std::prev(after);
  const std::size_t offset = address - first;
  if (offset > allocation.bytes || bytes > allocation.bytes - offset) return std::nullopt;
  return Place{allocation.buffer, offset};
}

std::uint64_t Memory::address_of(const std::byte* start, std::size_t bytes) {
  const std::optional<Place> place = find(start, bytes);
  if (!place) throw usage_error("only a buffer that the device metal allocated has an address");
  const std::scoped_lock lock(mutex_);
  Allocation& allocation = allocations_.at(std::bit_cast<std::uintptr_t>(start) - place->offset);
  allocation.is_addressed = true;
  return allocation.gpu_address + place->offset;
}

std::vector<Object> Memory::addressed() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Object> buffers;
  for (const auto& [start, allocation] : allocations_) {
    if (allocation.is_addressed) buffers.push_back(allocation.buffer);
  }
  return buffers;
}

}  // namespace iron::device::apple
