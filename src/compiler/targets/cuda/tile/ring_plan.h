// Which tiles a producer fetches and TMA stores, and how the shared memory is divided among them.
#pragma once

#include <unordered_map>

#include "compiler/targets/cuda/tile/prefetch.h"

namespace iron::passes::tiles {

struct RingPlan {
  std::vector<Prefetch> loads;

  /// The stores that leave in pieces, through slots that each warp has
  std::vector<const ir::Op*> stores;
  std::size_t store_slot_bytes = 0;  ///< For all warps
  unsigned store_pieces = 0;         ///< The most that a warp has of one store
  unsigned store_slots = 0;
  bool stores_in_loop = false;
  std::unordered_map<const ir::Op*, std::string_view> store_obstacles;  ///< Of the others

  const Prefetch* ring_of(const ir::Op* load) const;

  /// Whether a load in a loop has only one slot, and so cannot be fetched ahead
  bool is_shallow() const;

  /// Add slots, where they gain the most, until this many more bytes are spent
  void deepen(std::size_t spare_bytes);
};

/// Return what keeps a kernel on Hopper from having a producer, or nothing
std::string_view producer_obstacle(const ir::Function& function, const Machine& machine);

/// Return the plan that takes the least memory. It has no loads if the kernel cannot have a
/// producer.
RingPlan plan_rings(const ir::Function& function, const Machine& machine,
                    bool only_for_dots = false);

}  // namespace iron::passes::tiles
