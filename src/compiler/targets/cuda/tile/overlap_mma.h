#pragma once

#include "compiler/targets/cuda/tile/tma_plan.h"

namespace iron::passes::tiles {

/// Keep the tensor cores busy from one round of a loop to the next
///
/// If its `dot`s only add up streamed tiles, a round waits for those of the round before, in a
/// `wgmma_wait` with no operands, and leaves its own running.
///
/// Otherwise the last `dot` of each round is put off until the next round has started its first. It
/// then runs beside the work on that one's result. Both must take their operands from the plan's
/// streams or from registers. Copies of one load get one immediate, so that they can share a ring.
ir::Function overlap_mma(const ir::Function& function, const Machine& machine, const TmaPlan& plan);

}  // namespace iron::passes::tiles
