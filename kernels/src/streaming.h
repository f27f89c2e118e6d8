// Loading tiles that only one group reads.
#pragma once

#include <iron/iron.h>

namespace iron::kernels {

/// What streaming saves is bounded by the size of L2. It also makes each byte a little slower, and
/// past this many that costs more.
inline constexpr std::size_t max_streamed_bytes = 192U << 20;

template <DType T>
Tile<T> load_tile(const Corner<T>& corner, TileShape shape, bool streams) {
  return streams ? load_once(corner, shape) : load(corner, shape);
}

}  // namespace iron::kernels
