// The compiler's split-K leaves each tile's parts to one group, since no group may wait for
// another. With many large parts that takes longer than a second launch, in which every
// multiprocessor adds.
#include "products/split_product.h"

#include <bit>
#include <cmath>

namespace iron::kernels {

IRON_KERNEL_T(partial_products, (f16, bf16), Tensor<T> a, Tensor<T> b, Tensor<f32> partial,
              Scalar<u32> m, Scalar<u32> n, Scalar<u32> k, Scalar<u32> part_length,
              Scalar<u32> a_stride, Scalar<u32> b_stride, Constant<u32> tile_height,
              Constant<u32> tile_width, Constant<u32> tile_depth, Constant<boolean> transpose_a,
              Constant<boolean> transpose_b) {
  use_split_k(1);
  const unsigned height = tile_height.value_or(128);
  const unsigned width = tile_width.value_or(128);
  const unsigned depth = tile_depth.value_or(32);
  const auto row = group_id<0>() * height;
  const auto column = group_id<1>() * width;
  const auto first = group_id<2>() * part_length;
  const View left =
      transpose_a.value_or(false) ? transpose(View(a, k, m, a_stride)) : View(a, m, k, a_stride);
  const View right =
      transpose_b.value_or(false) ? transpose(View(b, n, k, b_stride)) : View(b, k, n, b_stride);

  Tile<f32> sum({height, width});
  for (const auto i : range(0, part_length, depth)) {
    sum += dot(load(left(row, first + i), {height, depth}),
               load(right(first + i, column), {depth, width}));
  }
  store(View(partial[group_id<2>() * m * n], m, n)(row, column), sum);
}

IRON_KERNEL_T(add_partial_products, (f16, bf16), Tensor<f32> partial, Tensor<T> out,
              Scalar<u32> parts, Scalar<u32> length, Constant<u32> tile_parts,
              Constant<u32> tile_length) {
  const TileShape shape(tile_parts.value_or(8), tile_length.value_or(512));
  const auto first = group_id<0>() * shape.columns;
  const auto sums = column_sum(load(View(partial, parts, length)(0, first), shape));
  store(View(out, 1, length)(0, first), cast<T>(sums));
}

namespace {

constexpr std::size_t most_parts = 32;
constexpr double cycles_for_a_launch = 3500;
constexpr double cycles_for_a_partial_sum = 0.0025;  // To write it and to read it back

// The model expects tiles that share an operand to find it in L2. Over a long sum they measure as
// if they often did not, so a tile is also charged for each element that it fetches. A row that is
// not whole lines of 128 bytes costs more.
double fetching_cycles(const TileSuggestion& tile, bool is_stored_along_n, std::size_t length) {
  const double columns = tile.columns * (is_stored_along_n && tile.columns % 64 != 0 ? 1.3 : 1);
  return 0.1 * (tile.rows + columns) * static_cast<double>(length);
}

}  // namespace

std::optional<Constants> split_choices(const DeviceInfo& device, DType dt,
                                       const ProductSizes& sizes) {
  const auto [batch, m, n, k, is_stored_along_m, is_stored_along_n] = sizes;
  if (!is_hopper(device) || dt == f32 || batch != 1 || k < 2048) return std::nullopt;
  const auto in_one_launch = static_cast<double>(product_choices(device, dt, sizes)["cycles"]);
  bool pays = false;
  double least = HUGE_VAL;
  std::optional<Constants> best;
  for (const TileSuggestion& tile : suggest_matmul_tiles(device, dt, m, n, k)) {
    const std::size_t room =
        device.processors / (ceil_div(m, tile.rows) * ceil_div(n, tile.columns));
    if (room < 2 || (is_stored_along_n && tile.columns % 32 != 0)) continue;
    const std::size_t length = ceil_div(k, std::min(room, most_parts) * tile.depth) * tile.depth;
    const std::size_t parts = ceil_div(k, length);
    const double cycles =
        matmul_tile_cost(device, dt, tile, m, n, length, parts, sizes.right_layout()) +
        cycles_for_a_launch + (cycles_for_a_partial_sum * static_cast<double>(parts * m * n));
    pays |= cycles < in_one_launch;
    const double charged = cycles + fetching_cycles(tile, is_stored_along_n, length);
    if (charged >= least) continue;
    least = charged;
    best = Constants{{"tile_height", tile.rows},
                     {"tile_width", tile.columns},
                     {"tile_depth", tile.depth},
                     {"group", tile.threads},
                     {"parts", parts}};
  }
  return pays ? best : std::nullopt;
}

void add_split_product(Plan& plan, const StoredOperand& left, const StoredOperand& right,
                       const ProductSizes& sizes, const Constants& choices) {
  const DType dt = plan.operand("out").dtype;
  const std::size_t parts = choices["parts"];
  const std::size_t depth = choices["tile_depth"];
  const std::size_t results = sizes.m * sizes.n;
  Constants constants = tile_sides(choices);
  constants.set("transpose_a", left.is_transposed);
  constants.set("transpose_b", right.is_transposed);
  const Dim3 groups(ceil_div(sizes.m, choices["tile_height"]),
                    ceil_div(sizes.n, choices["tile_width"]), parts);
  plan.scratch("partial", parts * results, f32);
  plan.launch(partial_products::kernel_ir_for(dt), Grid::groups(groups, choices["group"]),
              {left.name, right.name, "partial", sizes.m, sizes.n, sizes.k,
               ceil_div(sizes.k, parts * depth) * depth, left.stride, right.stride},
              constants);

  const std::size_t tile_parts = std::max<std::size_t>(std::bit_ceil(parts), 4);
  const std::size_t tile_length = 4096 / tile_parts;
  plan.launch(add_partial_products::kernel_ir_for(dt),
              Grid::groups(ceil_div(results, tile_length), 128), {"partial", "out", parts, results},
              {{"tile_parts", tile_parts}, {"tile_length", tile_length}});
}

}  // namespace iron::kernels
