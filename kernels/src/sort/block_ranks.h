// The least rank in each whole block of a row. The row's first k places lie in the k best blocks,
// or after the last whole one.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

struct BlockTiling {
  std::size_t block;
  std::size_t blocks_in_tile;
  std::size_t threads;
};

/// Declare "ranks", and add the launch that writes it from "x"
void add_block_ranks(Plan& plan, const BlockTiling& tiling, bool descending);

}  // namespace iron::kernels
