// Tile sizes for a device, a dtype and a shape. docs/guides/tiles.md is the manual.
#pragma once

#include <iron/device.h>

#include <vector>

namespace iron {

/// The sides of a kernel's tiles, and the threads of its group
///
/// Each `suggest_` function returns all that suit the device, best first by a model of their cost.
/// The shape decides only their order. There is at least one, or else it throws an `Error`.
///
/// ```cpp
/// const TileSuggestion tile = suggest_matmul_tiles(current_device(), bf16, 4096, 4096, 512)[0];
/// const Grid grid = Grid::groups({4096 / tile.rows, 4096 / tile.columns}, tile.threads);
/// ```
struct TileSuggestion {
  unsigned rows = 0;
  unsigned columns = 0;
  unsigned depth = 0;  ///< The side that a `dot` sums over, or 0 where there is none
  unsigned threads = 0;

  friend bool operator==(const TileSuggestion&, const TileSuggestion&) = default;
};

/// Which side of a product's right operand, (k, n), has its elements next to each other
enum class RightLayout : std::uint8_t { along_k, along_n };

/// For `batch` products of (m, k) by (k, n), whose operands are `dtype`. A group computes `rows` by
/// `columns` of the result, and steps along k by `depth`.
IRON_API std::vector<TileSuggestion> suggest_matmul_tiles(
    const DeviceInfo& device, DType dtype, std::size_t m, std::size_t n, std::size_t k,
    std::size_t batch = 1, RightLayout layout = RightLayout::along_k);

/// Return what that model expects of one of those tiles, in cycles of a processor. It is only good
/// for comparing tiles, as with those of the transposed product.
IRON_API double matmul_tile_cost(const DeviceInfo& device, DType dtype, const TileSuggestion& tile,
                                 std::size_t m, std::size_t n, std::size_t k, std::size_t batch = 1,
                                 RightLayout layout = RightLayout::along_k);

/// For flash attention. A group takes `rows` queries of one head, and steps over `columns` keys at
/// a time. `depth` is the head's size, rounded up for a `dot`.
///
/// `heads` counts those of all sequences. For a sliding window, give its length as `keys`, and set
/// `causal`.
IRON_API std::vector<TileSuggestion> suggest_attention_tiles(const DeviceInfo& device, DType dtype,
                                                             std::size_t heads, std::size_t queries,
                                                             std::size_t keys,
                                                             std::size_t head_size,
                                                             bool causal = false);

/// For a kernel that reduces each row of a matrix, as softmax does. A group takes `rows` of them,
/// and loops over them `columns` at a time.
IRON_API std::vector<TileSuggestion> suggest_row_tiles(const DeviceInfo& device, DType dtype,
                                                       std::size_t rows, std::size_t columns);

}  // namespace iron
