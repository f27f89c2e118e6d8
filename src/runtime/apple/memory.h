#pragma once

#include <map>
#include <mutex>

#include "runtime/apple/gpu.h"

namespace iron::device::apple {

/// Iron's buffers are addresses, and Metal binds an object and an offset. This finds the one from
/// the other. Any thread may call it.
class Memory : public std::enable_shared_from_this<Memory> {
 public:
  struct Place {
    Object buffer;
    std::size_t offset = 0;
  };

  explicit Memory(std::shared_ptr<Gpu> gpu);

  /// Return zeros, at an address that the host can use while no command buffer is running
  std::shared_ptr<void> allocate(std::size_t bytes);

  /// Return nothing unless all these bytes are in one allocation
  std::optional<Place> find(const std::byte* start, std::size_t bytes) const;

  /// Return the GPU's address for these bytes, or throw an `Error` if it has none
  std::uint64_t address_of(const std::byte* start, std::size_t bytes);

  /// Return every buffer whose address has been taken
  std::vector<Object> addressed() const;

 private:
  struct Allocation {
    Object buffer;
    std::size_t bytes;
    std::uint64_t gpu_address;
    bool is_addressed = false;
  };

  std::shared_ptr<Gpu> gpu_;
  std::size_t max_bytes_;
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, Allocation> allocations_;
};

}  // namespace iron::device::apple
