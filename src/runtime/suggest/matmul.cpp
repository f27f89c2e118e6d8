// The cost of a matrix product's tiles.
#include <algorithm>

#include "compiler/targets/cuda/tile/registers.h"
#include "runtime/suggest/cost_model.h"
#include "runtime/suggest/hopper_matmul.h"
#include "support/errors.h"

namespace iron {
namespace {

using namespace device::suggest;

constexpr unsigned most_sums = 128;  // In a thread. What follows the loop needs registers too.
constexpr double cycles_to_start_a_tile = 600;
constexpr double cycles_between_steps = 20;

// What may be combined, before the device's limits rule some out.
struct MatmulSides {
  std::vector<unsigned> rows, columns, depths, threads;
};

class MatmulModel {
 public:
  MatmulModel(const Hardware& hardware, std::size_t m, std::size_t n, std::size_t k,
              std::size_t batch, RightLayout layout)
      : hardware_(hardware), m_(m), n_(n), k_(k), batch_(tiles_over(batch, 1)), layout_(layout) {}

  std::vector<TileSuggestion> candidates() const {
    const MatmulSides all = sides();
    std::vector<TileSuggestion> tiles;
    for (const unsigned rows : all.rows) {
      for (const unsigned columns : all.columns) {
        for (const unsigned depth : all.depths) {
          for (const unsigned threads : all.threads)
            tiles.push_back({rows, columns, depth, threads});
        }
      }
    }
    std::erase_if(tiles, [&](const TileSuggestion& tile) { return !fits(tile); });
    return tiles;
  }

  // A tile is multiplied whole, padding included, and the last wave takes as long as a full one.
  double cost(const TileSuggestion& tile) const {
    if (hardware_.engine == Engine::wgmma)
      return hopper_matmul_cycles(
          hardware_, {batch_, tiles_over(m_, 1), tiles_over(n_, 1), tiles_over(k_, 1), layout_},
          tile);
    const double groups = batch_ * tiles_over(m_, tile.rows) * tiles_over(n_, tile.columns);
    const double steps = tiles_over(k_, tile.depth);
    if (hardware_.engine == Engine::cpu) {
      // Rows past the matrix are only cleared.
      const double rows = tiles_over(m_, 1) / tiles_over(m_, tile.rows);
      const double step =
          (rows + cpu_margin) * (tile.columns + cpu_margin) * (tile.depth + cpu_margin);
      return hardware_.waves(groups) * ((steps * step) + (cpu_margin * tile.rows * tile.columns));
    }
    const double each = (steps * step_cycles(tile)) + cycles_to_start_a_tile +
                        (2.0 * tile.rows * tile.columns / l2_bandwidth);
    const double bytes = batch_ * (tiles_over(m_, 1) + tiles_over(n_, 1)) * tiles_over(k_, 1) *
                         hardware_.element_bytes;
    return overlapped(
        {hardware_.waves(groups) * each, bytes / dram_bandwidth / hardware_.processors});
  }

 private:
  MatmulSides sides() const {
    const auto line = static_cast<unsigned>(128 / hardware_.element_bytes);
    switch (hardware_.engine) {
      case Engine::cpu:
        return {doublings(16, 1024), doublings(16, 512), {512, 384, 256, 192, 128, 64}, {32}};
      case Engine::simdgroup: return {doublings(16, 64), doublings(16, 64), {16, 32}, {128}};
      case Engine::wgmma:
        return {multiples(64, 64, 256),
                multiples(16, 16, 256),
                {line, 2 * line, 4 * line},
                {128, 256, 384}};
      default: return {doublings(16, 256), doublings(32, 256), {line / 2, line}, {128, 256}};
    }
  }

  // How many steps' operands shared memory holds.
  double stages(const TileSuggestion& tile) const {
    return hardware_.shared_bytes /
           ((tile.rows + tile.columns) * tile.depth * hardware_.element_bytes);
  }

  bool fits(const TileSuggestion& tile) const {
    if (hardware_.engine == Engine::cpu) {
      // The right operand stays in L2, of which this is half on a small core. So do wide sums.
      return tile.columns * tile.depth * hardware_.element_bytes <= 256 << 10 &&
             tile.rows * tile.depth <= 1 << 18 && (tile.columns <= 256 || tile.rows <= 256);
    }
    const unsigned sums = tile.rows * tile.columns / tile.threads;
    if (sums < 8 || sums > most_sums || stages(tile) < 2) return false;
    if (hardware_.engine != Engine::wgmma) return sums <= hardware_.tile_registers(tile.threads);
    // A warpgroup takes 64 rows at a time.
    using namespace passes::tiles;
    return 2 * tile.rows % tile.threads == 0 &&
           sums + spare_registers <= consumer_registers(tile.threads);
  }

  double step_cycles(const TileSuggestion& tile) const {
    const double rows = tile.rows;
    const double columns = tile.columns;
    const double line_bytes = tile.depth * hardware_.element_bytes;
    const double multiplying = rows * columns * tile.depth / hardware_.multiplies;
    const double fetched = std::min(rows, tiles_over(m_, 1)) + std::min(columns, tiles_over(n_, 1));
    // Each warp reads the operands of its own share of the sums.
    const double read = 2 * std::sqrt(rows * columns * tile.threads / simd_size);
    const double working = overlapped(
        {multiplying, fetched * line_bytes / l2_bandwidth, read * line_bytes / shared_bandwidth});
    return (working + cycles_between_steps) * stalls(tile);
  }

  double stalls(const TileSuggestion& tile) const {
    if (hardware_.engine == Engine::simdgroup) return 1;
    // A second group on the multiprocessor works while this one waits at its barriers.
    const bool has_room_for_two = tile.rows * tile.columns <= 128 * 128 && stages(tile) >= 4;
    return has_room_for_two ? 1 : 1.1;
  }

  Hardware hardware_;
  std::size_t m_, n_, k_;
  double batch_;
  RightLayout layout_;
};

}  // namespace

std::vector<TileSuggestion> suggest_matmul_tiles(const DeviceInfo& device, DType dtype,
                                                 std::size_t m, std::size_t n, std::size_t k,
                                                 std::size_t batch, RightLayout layout) {
  const MatmulModel model(Hardware(device, dtype), m, n, k, batch, layout);
  std::vector<TileSuggestion> tiles = model.candidates();
  if (tiles.empty()) {
    throw usage_error("no tile of {} fits in {} bytes of shared memory", to_string(dtype),
                      device.shared_bytes);
  }
  return cheapest_first(std::move(tiles), [&](const auto& tile) { return model.cost(tile); });
}

double matmul_tile_cost(const DeviceInfo& device, DType dtype, const TileSuggestion& tile,
                        std::size_t m, std::size_t n, std::size_t k, std::size_t batch,
                        RightLayout layout) {
  if (tile.rows == 0 || tile.columns == 0 || tile.depth == 0 || tile.threads == 0)
    throw usage_error("a tile of a product has rows, columns, depth and threads");
  return MatmulModel(Hardware(device, dtype), m, n, k, batch, layout).cost(tile);
}

}  // namespace iron
