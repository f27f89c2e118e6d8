// Tiles for kernels that go along the rows of a matrix.
#pragma once

#include <bit>

#include "tiling.h"

namespace iron::kernels {

/// Choose the `tile_height` and `tile_width` of about `elements`, and a `group` with 16 for each
/// thread. A tile has whole rows of `n`, unless those are longer than `widest`.
inline Constants row_tile_choices(const DeviceInfo& device, std::size_t n, std::size_t elements,
                                  std::size_t widest) {
  constexpr std::size_t each = 16;
  std::size_t width = std::clamp<std::size_t>(std::bit_ceil(n), each, widest);
  const std::size_t height = std::max<std::size_t>(elements / width, 1);
  // A long row's tile, and its group, grow by a warp or two at a time.
  if (width >= 1024 && n < width) {
    const std::size_t step = each * simd_size * (width >= 4096 ? 2 : 1) / height;
    width = ceil_div(n, step) * step;
  }
  const std::size_t group = height * width / each;
  return {{"tile_height", height}, {"tile_width", width}, {"group", tile_group(device, group)}};
}

inline Constants row_tile_constants(const Constants& choices) {
  return {{"tile_height", choices["tile_height"]}, {"tile_width", choices["tile_width"]}};
}

}  // namespace iron::kernels
