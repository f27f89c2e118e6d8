// The addresses that pointers in buffers hold on `sim`. Each names a region for as long as its
// memory lasts, so that an access through one is checked as a parameter's is.
#pragma once

#include <map>

#include "runtime/sim/host_kernel.h"

namespace iron::device::sim {

class Addresses {
 public:
  /// Return the same address for the same bytes. The name is for findings.
  std::uint64_t address_of(const BufferView& view, std::string_view name);

  /// End the addresses of all that starts in these bytes
  void forget(const void* start, std::size_t bytes);

  std::vector<Resident> residents() const;

 private:
  std::map<std::pair<const void*, std::size_t>, Resident> residents_;
  std::vector<bool> is_taken_;
  std::size_t next_ = 0;
};

}  // namespace iron::device::sim
