// Whether later groups will want a tile again.
#pragma once

#include <iron/iron.h>

namespace iron::kernels {

enum class Reuse : std::uint8_t { likely, none };

inline Reuse reuse_unless(const Constant<boolean>& is_read_once) {
  return is_read_once.value_or(false) ? Reuse::none : Reuse::likely;
}

template <DType T>
Tile<T> load_with(Reuse reuse, const Corner<T>& corner, TileShape shape) {
  return reuse == Reuse::none ? load_once(corner, shape) : load(corner, shape);
}

}  // namespace iron::kernels
