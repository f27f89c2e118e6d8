#include "tiling.h"

#include <vector>

namespace iron::kernels {
namespace {

// Fetching a tile's operands costs about as much as this many more rows and columns would.
constexpr std::size_t margin = 32;

constexpr std::size_t metal_shared_bytes = 32 << 10;

std::vector<TileShape> candidates(const DeviceInfo& device, DType dt) {
  std::vector<TileShape> tiles;
  if (is_cpu(device)) {
    // The right operand stays in L2, of which 256 by 256 is half on a small core.
    for (const int rows : {1024, 512, 256, 128, 64, 16}) {
      for (const int columns : {256, 128, 64, 16}) tiles.emplace_back(rows, columns);
    }
    return tiles;
  }
  if (device.shared_bytes <= metal_shared_bytes) return {{64, 64}};
  if (dt != f32 && is_hopper(device)) tiles = {{128, 256}, {64, 256}};
  tiles.insert(tiles.end(), {{128, 128}, {128, 64}, {64, 128}, {64, 64}});
  return tiles;
}

}  // namespace

Constants product_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes) {
  // A tile is multiplied whole, padding included, and the last round of groups takes a whole round.
  const auto cost = [&](TileShape tile) {
    const std::size_t groups =
        sizes.batch * ceil_div(sizes.m, tile.rows) * ceil_div(sizes.n, tile.columns);
    return ceil_div(groups, device.processors) * (tile.rows + margin) * (tile.columns + margin);
  };
  const auto [height, width] = std::ranges::min(candidates(device, dt), {}, cost);
  std::size_t depth = 128 / size_of(dt);
  if (is_cpu(device)) {
    depth = std::ranges::min({64U, 128U, 256U}, {}, [&](std::size_t step) {
      return ceil_div(sizes.k, step) * (step + margin);
    });
  } else {
    // Leave room to fetch one step while another is multiplied.
    while (depth > 16 && 2 * (height + width) * depth * size_of(dt) > device.shared_bytes)
      depth /= 2;
  }
  const std::size_t gpu_group = is_hopper(device) ? 2 * height : 128;
  return {{"tile_height", height},
          {"tile_width", width},
          {"tile_depth", depth},
          {"group", is_cpu(device) ? simd_size : gpu_group}};
}

}  // namespace iron::kernels
