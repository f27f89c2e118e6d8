// How groups that read the same tiles make use of that, and how those tiles pass through L2.
#pragma once

#include <unordered_set>

#include "compiler/specialize/assumptions.h"
#include "compiler/targets/cuda/tile/ring_plan.h"
#include "compiler/targets/cuda/tile/tile_order.h"

namespace iron::passes::tiles {

/// A single wave has no pairs if it loads no more than this for each multiprocessor, which takes
/// about 20 µs. Clusters would take longer to start and to end than they save.
inline constexpr unsigned max_unpaired_bytes = 3 << 19;

struct Sharing {
  TileOrder order;
  std::unordered_set<const ir::Op*> paired_loads;    ///< Each group of a pair fetches half for both
  std::unordered_set<const ir::Op*> streamed_loads;  ///< L2 should evict these first

  unsigned cluster() const { return paired_loads.empty() ? 1 : 2; }
};

Sharing find_sharing(const ir::Function& function, const RingPlan& plan, const Machine& machine,
                     Assumer* assumer);

}  // namespace iron::passes::tiles
