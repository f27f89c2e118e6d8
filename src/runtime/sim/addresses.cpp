#include "runtime/sim/addresses.h"

#include "abi/host_code.h"
#include "support/errors.h"

namespace iron::device::sim {

std::uint64_t Addresses::address_of(const BufferView& view, std::string_view name) {
  constexpr std::size_t most = abi::host::max_regions - abi::host::first_lasting_region;
  const std::pair<const void*, std::size_t> key(view.data(), view.size_bytes());
  if (const auto known = residents_.find(key); known != residents_.end())
    return known->second.address;
  if (residents_.size() == most)
    throw usage_error("sim gives addresses to at most {} buffers at a time", most);
  // Regions are used in turn, so that a stale address stays invalid for as long as it can.
  is_taken_.resize(most);
  while (is_taken_[next_]) next_ = (next_ + 1) % most;
  is_taken_[next_] = true;
  const std::uint64_t address =
      abi::host::region_start(abi::host::first_lasting_region + next_, view.data());
  next_ = (next_ + 1) % most;
  residents_.emplace(key, Resident{address, std::string(name), view});
  return address;
}

void Addresses::forget(const void* start, std::size_t bytes) {
  const auto end = residents_.upper_bound({static_cast<const std::byte*>(start) + bytes, 0});
  for (auto one = residents_.lower_bound({start, 0}); one != end; one = residents_.erase(one))
    is_taken_[abi::host::region_of(one->second.address) - abi::host::first_lasting_region] = false;
}

std::vector<Resident> Addresses::residents() const {
  std::vector<Resident> all;
  for (const auto& [key, resident] : residents_) all.push_back(resident);
  return all;
}

}  // namespace iron::device::sim
