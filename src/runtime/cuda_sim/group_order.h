// Which grids a GPU takes, and the order in which a seed runs their groups.
#pragma once

#include <iron/grid.h>

#include <string_view>

namespace iron::device::cuda_sim {

/// Throw an `Error` for a grid that is past a GPU's limits, or sim's. `units` is like "groups".
void check_grid(std::string_view kernel, Dim3 groups, std::string_view units);

class GroupOrder {
 public:
  GroupOrder(std::uint64_t count, std::uint64_t seed);

  std::uint32_t operator[](std::uint64_t rank) const {
    return static_cast<std::uint32_t>((first_ + (rank * stride_)) % count_);
  }

 private:
  std::uint64_t count_;
  std::uint64_t first_ = 0;
  std::uint64_t stride_ = 1;
};

}  // namespace iron::device::cuda_sim
