#include "sort/block_ranks.h"

#include "sort_keys.h"

namespace iron::kernels {

IRON_KERNEL(rank_blocks, Tensor<T> x, Tensor<u32> ranks, Scalar<u32> n, Scalar<boolean> descending,
            Constant<u32> block_length, Constant<u32> blocks_in_tile) {
  const TileShape shape(blocks_in_tile.value_or(32), block_length.value_or(16));
  const auto blocks = n / shape.columns;
  const auto tiles = (blocks + (shape.rows - 1)) / shape.rows;
  const auto row = group_id() / tiles;
  const auto first = group_id() % tiles * shape.rows;
  const auto values = load(View(x[row * n], blocks, shape.columns)(first, 0), shape);
  store(View(ranks[row * blocks], blocks, 1)(first, 0),
        row_min(sort_rank(cast<f32>(values), descending)));
}

void add_block_ranks(Plan& plan, const BlockTiling& tiling, bool descending) {
  const Plan::Operand x = plan.operand("x");
  const std::size_t n = x.shape[-1];
  const std::size_t rows = x.shape.volume() / n;
  const std::size_t blocks = n / tiling.block;
  plan.scratch("ranks", rows * blocks, u32);
  plan.launch(rank_blocks::kernel_ir_for(x.dtype),
              Grid::groups(rows * ceil_div(blocks, tiling.blocks_in_tile), tiling.threads),
              {"x", "ranks", n, descending},
              {{"block_length", tiling.block}, {"blocks_in_tile", tiling.blocks_in_tile}});
}

}  // namespace iron::kernels
