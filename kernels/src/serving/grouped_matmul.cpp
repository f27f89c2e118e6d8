// A product for each expert of a mixture, in one launch.
#include <iron/kernels/experts.h>

#include <bit>

#include "plan/run.h"
#include "products/product_tile.h"
#include "segments.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

IRON_KERNEL(grouped_tiles, Tensor<T> x, Tensor<T> weights, Tensor<u32> rows,
            Tensor<u32> segment_tiles, Tensor<T> out, Scalar<u32> tokens, Scalar<u32> experts,
            Scalar<u32> n, Scalar<u32> k, Scalar<u32> weight_stride, Scalar<u32> expert_stride,
            Scalar<u32> first_y, Constant<u32> tile_height, Constant<u32> tile_width,
            Constant<u32> tile_depth, Constant<boolean> tile_transposed, Constant<boolean> gathers,
            Constant<boolean> by_columns) {
  const ProductTile tile(tile_height, tile_width, tile_depth, tile_transposed);
  const auto own = SegmentTile::from(segment_tiles, group_id<0>());
  const auto first = own.start + own.row;
  const auto end = own.start + own.length;
  const auto column = (first_y + group_id<1>()) * tile.width;
  const auto has_expert = own.segment < experts;
  const auto matrix = weights[select(has_expert, own.segment, 0) * expert_stride];
  const View right = by_columns.value_or(false) ? View(matrix, k, n, weight_stride)
                                                : transpose(View(matrix, n, k, weight_stride));
  const auto slot = first + row_indices(tile.height);
  const auto token = gathers.value_or(false) ? gather(rows, slot, slot < end, tokens) : slot;

  ProductSum sum(tile);
  for (const auto i : range(0, select(has_expert, k, 0), tile.depth)) {
    const auto place = i + column_indices(tile.depth);
    sum.add(gathers.value_or(false) ? gather(x, (token * k) + place, (token < tokens) & (place < k))
                                    : load(View(x, tokens, k)(first, i), {tile.height, tile.depth}),
            load(right(i, column), {tile.depth, tile.width}));
  }
  store(View(out, end, n)(first, column), cast<T>(sum.total()));
}

namespace {

bool has_stored_weights(const Layout& layout) {
  return has_matrices(layout, 2) || has_matrices(layout.transposed(-1, -2), 2);
}

Plan grouped_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const Shape& x,
                  const Shape& weights, bool gathers, std::size_t gathered) {
  require_dtype("x", dt);
  require_rank("x", x, 2, 2);
  require_rank("weights", weights, 3, 3);
  const std::size_t experts = weights[0];
  const std::size_t slots = gathers ? gathered : x[0];
  const std::size_t n = weights[1];
  const std::size_t k = x[1];
  Plan plan(layouts);
  plan.input("x", x, dt);
  plan.input("weights", weights.with(2, k), dt);
  plan.input("ends", experts, u32);
  if (gathers) plan.input("rows", slots, u32);
  plan.output("out", {slots, n}, dt);
  if (slots * n == 0) return plan;

  Layout stored = plan.take_as_stored("weights", has_stored_weights);
  const bool by_columns = !stored.is_packed() && !has_matrices(stored, 2);
  if (by_columns) stored = stored.transposed(-1, -2);
  // An expert's last tile is half empty on average, so a GPU's are never very tall.
  const std::size_t usual = ceil_div(slots, std::max<std::size_t>(experts, 1));
  const std::size_t height = std::clamp<std::size_t>(
      std::bit_ceil(usual + (usual / 4)), is_cpu(device) ? 16 : 64, is_cpu(device) ? 1024 : 128);
  const Constants choices = product_choices(
      device, dt,
      {std::max(slots / height, std::min(experts, slots)), height, n, k, false, by_columns},
      gathers ? TileKind::gathered : TileKind::upright);
  Constants constants = tile_constants(device, choices);
  constants.set("gathers", gathers);
  constants.set("by_columns", by_columns);
  const std::size_t tiles =
      list_segment_tiles(plan, {"ends", experts, slots}, choices["tile_height"]);
  in_parts(ceil_div(n, choices["tile_width"]), [&](std::size_t first_y, std::size_t y) {
    plan.launch(
        grouped_tiles::kernel_ir_for(dt), Grid::groups({tiles, y}, choices["group"]),
        {"x", "weights", plan.if_declared("rows"), "segment_tiles", "out", x[0], experts, n, k,
         stored.stride_or(-2, stored.shape[-1]), stored.outer_stride(2).value_or(0), first_y},
        constants);
  });
  return plan;
}

}  // namespace

void kernels::grouped_matmul(const Queue& queue, const TensorView& x, const TensorView& weights,
                             const TensorView& ends, const std::optional<TensorView>& rows,
                             const TensorView& out) {
  run_strided(queue, "grouped_matmul",
              {{"x", x}, {"weights", weights}, {"ends", ends}, {"rows", rows}, {"out", out}},
              grouped_plan, x.dtype(), x.shape(), weights.shape(), rows.has_value(),
              rows ? rows->shape().volume() : 0);
}

#ifndef IRON_KERNELS_LIBRARY

#include "products/oracle.h"

// One expert has no slot, and the last slots have no expert.
IRON_TEST("experts/grouped_gemm", bf16) {
  constexpr std::size_t tokens = 23;
  constexpr std::size_t n = 40;
  constexpr std::size_t k = 72;
  const std::vector<double> ends{70, 70, 75, 139};
  std::vector<double> rows(150);
  for (std::size_t slot = 0; slot < rows.size(); ++slot)
    rows[slot] = static_cast<double>(slot * 7 % tokens);
  const std::vector inputs{
      TestBuffer::random("x", tokens * k, dt), TestBuffer::random("weights", 4 * n * k, dt),
      TestBuffer::from_values("ends", ends, u32), TestBuffer::from_values("rows", rows, u32)};
  const auto term = [&, x = inputs[0].values(), weights = inputs[1].values()](std::size_t element,
                                                                              std::size_t i) {
    const std::size_t slot = element / n;
    const auto expert = static_cast<std::size_t>(
        std::ranges::upper_bound(ends, static_cast<double>(slot)) - ends.begin());
    if (expert == ends.size()) return 0.0;
    return x[(static_cast<std::size_t>(rows[slot]) * k) + i] *
           weights[(((expert * n) + (element % n)) * k) + i];
  };
  return sums_test(grouped_plan(device_with(1), {}, dt, {tokens, k}, {4, n, k}, true, rows.size()),
                   inputs, k, 0, term);
}

#endif
