// Which tiles TMA moves, and how the shared memory is divided among them.
#pragma once

#include <unordered_set>

#include "compiler/targets/cuda/tile/tile_scheduler.h"
#include "compiler/tile/shared_layout.h"

namespace iron::passes::tiles {

/// A `tile_load` whose tiles a producer fetches ahead of time, into a ring of slots
struct TmaLoad {
  std::vector<const ir::Op*> ops;  ///< The load, or the copies that `overlap_mma` made of it
  SharedLayout staging;
  bool is_in_loop = false;
  unsigned slots = 1;
  bool is_paired = false;  ///< Whether two neighbouring groups can each fetch half for both
};

/// A `tile_store` that leaves in pieces, through slots that each warp has
struct TmaStore {
  const ir::Op* op = nullptr;
  std::size_t slot_bytes = 0;  ///< For all warps
  unsigned pieces = 0;
  unsigned slots = 0;
};

struct TmaPlan {
  std::vector<TmaLoad> loads;
  std::vector<TmaStore> stores;
  TileScheduler order;

  bool has_pairs() const;
  const TmaLoad* tma_load_of(const ir::Op* load) const;

  /// Add slots, where they gain the most, until this many more bytes are spent
  void deepen(std::size_t spare_bytes);
};

/// Return the plan that takes the least memory. It has no loads if the kernel cannot have a
/// producer.
TmaPlan plan_tma(const ir::Function& function, const Machine& machine);

/// Return the loads that give zeros outside their views, from consecutive elements that the kernel
/// never writes, to nothing but `dot`s. They can be copied to shared memory at any earlier time.
std::unordered_set<const ir::Op*> find_prefetchable_loads(const ir::Function& function,
                                                          const std::vector<bool>& read_only);

}  // namespace iron::passes::tiles
