#include "tiling.h"

#include <bit>
#include <utility>

namespace iron::kernels {

std::size_t take_matrix(Plan& plan, const char* name) {
  const auto stride_of = [](const Layout& layout) {
    const bool is_one_row = layout.is_packed() || layout.shape.volume() == layout.shape[-1];
    return is_one_row ? layout.shape[-1] : layout.outer_stride(1).value_or(0);
  };
  return stride_of(plan.take_as_stored(name, [](const Layout& layout) {
    const std::size_t stride = decltype(stride_of)()(layout);
    return has_even_rows(layout) && stride >= layout.shape[-1] &&
           std::in_range<std::int32_t>(stride);
  }));
}

namespace {

// What a transposed tile pays, in cycles for each sum. It goes out by TMA in short rows, or through
// a change of layout if its elements have 32 bits, as a product of bytes' may.
double transposed_store_cycles(DType dt) { return size_of(dt) == 2 ? 0.015 : 0.1; }

// Each tile is a kernel to compile, in a program whose shapes may differ from call to call. So only
// Hopper, which gains most from an exact fit, gets sides that are not powers of two.
bool is_common(const DeviceInfo& device, DType dt, const TileSuggestion& tile) {
  if (is_hopper(device) && dt != f32) return true;
  const auto is_common_side = [&](unsigned side) {
    return std::has_single_bit(side) && (side >= 64 || (is_cpu(device) && side == 16));
  };
  return is_common_side(tile.rows) && is_common_side(tile.columns) && tile.depth >= 32 &&
         (is_cpu(device) || tile.rows <= 128) &&
         (!is_hopper(device) || tile.depth * size_of(dt) == 128);
}

template <class Suits>
TileSuggestion best_tile(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                         const Suits& suits) {
  const auto tiles = suggest_matmul_tiles(device, dt, sizes.m, sizes.n, sizes.k, sizes.batch,
                                          sizes.right_layout());
  // The model was fitted to no tile whose rows TMA copies in boxes of 16.
  const auto has_long_rows = [&](const TileSuggestion& tile) {
    return !is_hopper(device) || !sizes.is_stored_along_n || tile.columns % 32 == 0 ||
           sizes.n <= 16;
  };
  const auto found = std::ranges::find_if(tiles, [&](const TileSuggestion& tile) {
    return is_common(device, dt, tile) && has_long_rows(tile) && suits(tile);
  });
  return found != tiles.end() ? *found : tiles.front();
}

}  // namespace

Constants product_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                          TileKind kind, unsigned products) {
  ProductSizes plain = sizes;
  plain.n *= products;
  const bool has_wgmma = is_hopper(device) && dt != f32;
  TileSuggestion tile = best_tile(device, dt, plain, [&](const TileSuggestion& own) {
    // Three warpgroups would leave the producer too few registers for its rows.
    if (kind == TileKind::gathered && has_wgmma)
      return own.depth * size_of(dt) == 128 && own.columns >= std::min<std::size_t>(plain.n, 128) &&
             (own.rows <= 128 || (own.rows == 256 && own.columns <= 128));
    return own.columns % (16 * products) == 0 &&
           (kind != TileKind::in_blocks || std::has_single_bit(own.columns));
  });
  double cycles = matmul_tile_cost(device, dt, tile, plain.m, plain.n, plain.k, plain.batch,
                                   plain.right_layout());
  if (kind == TileKind::any && has_wgmma && !sizes.is_stored_along_m) {
    const ProductSizes turned{plain.batch, plain.n, plain.m, plain.k};
    const TileSuggestion other = best_tile(device, dt, turned, [&](const TileSuggestion& own) {
      return own.columns % 64 != 0 && 2 * own.rows / products % own.threads == 0;
    });
    const auto groups =
        turned.batch * ceil_div(turned.m, other.rows) * ceil_div(turned.n, other.columns);
    const auto stored =
        static_cast<double>(ceil_div(groups, device.processors) * other.rows * other.columns);
    const double turned_cycles =
        matmul_tile_cost(device, dt, other, turned.m, turned.n, turned.k, turned.batch) +
        (transposed_store_cycles(dt) * stored);
    if (turned_cycles < cycles) {
      tile = {other.columns, other.rows, other.depth, other.threads};
      cycles = turned_cycles;
    }
  }
  return {{"tile_height", tile.rows},
          {"tile_width", tile.columns / products},
          {"tile_depth", tile.depth},
          {"group", tile.threads},
          {"cycles", static_cast<std::uint64_t>(cycles)}};
}

Constants tile_sides(const Constants& choices) {
  Constants sides;
  for (const char* side : {"tile_height", "tile_width", "tile_depth"})
    sides.set(side, choices[side]);
  return sides;
}

Constants tile_constants(const DeviceInfo& device, const Constants& choices) {
  Constants constants = tile_sides(choices);
  constants.set("tile_transposed", is_summed_transposed(device, choices));
  return constants;
}

}  // namespace iron::kernels
