#include "runtime/cuda_sim/group_order.h"

#include <numeric>

#include "support/errors.h"
#include "support/hash.h"

namespace iron::device::cuda_sim {

void check_grid(std::string_view kernel, Dim3 groups, std::string_view units) {
  constexpr Dim3 most{0x7FFFFFFF, 0xFFFF, 0xFFFF};
  constexpr std::uint64_t most_in_all = 0xFFFFFFFF;
  if (groups.x > most.x || groups.y > most.y || groups.z > most.z) {
    throw usage_error("{}: a grid of {} {} is past this GPU's limit of {}", kernel,
                      to_string(groups), units, to_string(most));
  }
  if (groups.volume() > most_in_all)
    throw usage_error("sim runs at most {} {} in a launch", most_in_all, units);
}

GroupOrder::GroupOrder(std::uint64_t count, std::uint64_t seed) : count_(count) {
  if (seed == 0) return;
  first_ = random_at(seed, 1) % count;
  stride_ = (random_at(seed, 0) % count) + 1;
  while (std::gcd(stride_, count) != 1) ++stride_;
}

}  // namespace iron::device::cuda_sim
