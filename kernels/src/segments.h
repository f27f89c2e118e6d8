// Tiles over rows that fall into segments, such as experts' slots or the sequences of a batch. Only
// the device knows where the segments end, so a first launch lists each tile's.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

struct Segments {
  const char* bounds;  ///< Their ends, in u32
  std::size_t count;
  std::size_t rows;
  bool has_start = false;  ///< Whether the first one's start comes before those

  /// The starts and ends of the same segments in other rows, as keys are to queries
  const char* other_bounds = nullptr;
  std::size_t other_rows = 0;
};

/// Add the scratch "segment_tiles" and the launch that fills it. Returns the groups to launch.
std::size_t list_segment_tiles(Plan& plan, const Segments& segments, std::size_t height);

/// An entry of that list. Rows outside every segment have tiles too, and spare groups have no rows.
struct SegmentTile {
  static SegmentTile from(const Array<u32>& list, const Value<u32>& tile);

  /// Return a tile of rows that are all one segment
  static SegmentTile in_whole(const Value<u32>& rows, const Value<u32>& row,
                              const Value<u32>& other_rows) {
    return {0, 0, rows, row, 0, other_rows};
  }

  Value<u32> segment;  ///< Or for rows outside every segment, their count
  Value<u32> start;
  Value<u32> length;
  Value<u32> row;  ///< The tile's first, from `start`
  Value<u32> other_start;
  Value<u32> other_length;
};

}  // namespace iron::kernels
