// Loads of data that passes through once, such as the weights of a matrix-vector product.
#pragma once

#include <iron/dsl/memory.h>
#include <iron/dsl/view.h>

namespace iron {
namespace detail {

IRON_API void load_once(Address address, Handle* values, std::size_t count,
                        const Statement& statement);
IRON_API Handle load_tile_once(const Corner& corner, const TileShape& shape, Handle other);

}  // namespace detail

/// Do as `load<N>` does, and tell the caches that these elements need not be kept
///
/// It is only a hint. CUDA takes it for two or more elements of a tensor that the kernel never
/// writes.
template <std::size_t N, DType D>
Pack<D, N> load_once(const Element<D>& first, const detail::Statement& statement = {}) {
  std::array<detail::Handle, N> values;
  detail::load_once(first.address(), values.data(), N, statement);
  return detail::make_pack<D>(values.data(), std::make_index_sequence<N>());
}

/// Load a tile that no later group will want, so that it displaces little else from the caches
///
/// It is only a hint, which CUDA takes where TMA does the load.
template <DType D>
Tile<D> load_once(const Corner<D>& corner, TileShape shape,
                  std::type_identity_t<Operand<D>> other = 0) {
  return Tile<D>(detail::load_tile_once(corner.handles(), shape, other));
}

}  // namespace iron
