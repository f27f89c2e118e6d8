#include "runtime/triton/checker/tile.h"

#include <algorithm>

namespace iron::device::triton_checker {

Held TilePool::make(std::uint32_t count) {
  const std::size_t registers = (count + simd_size - 1) / simd_size;
  auto& spare = spare_[registers];
  if (spare.empty()) spare.emplace_back(std::make_unique<Tile>())->registers.resize(registers);
  Tile* tile = spare.back().release();
  spare.pop_back();
  tile->count = count;
  tile->origins.clear();
  return {tile, [&spare](Tile* dead) { spare.emplace_back(dead); }};
}

Held TilePool::scalar(Word value, Origin origin) {
  Held tile = make(1);
  tile->registers.front().fill(value);
  tile->set_origin(0, origin);
  return tile;
}

Held TilePool::moved(const Held& tile, const Table& table) {
  if (tile->count == 1) return tile;
  Held result = make(static_cast<std::uint32_t>(table.size()));
  const Word* from = tile->words();
  Word* to = result->words();
  for (const std::uint32_t place : table) *to++ = from[place];
  for (std::uint32_t k = 0; !tile->origins.empty() && k < result->count; ++k)
    result->set_origin(k, tile->origins[table[k]]);
  result->seal();
  return result;
}

Held TilePool::slice(const Held& tile, std::uint32_t first, std::uint32_t count) {
  if (tile->count == 1) return tile;
  Held result = make(count);
  std::copy_n(tile->words() + first, count, result->words());
  for (std::uint32_t k = 0; !tile->origins.empty() && k < count; ++k)
    result->set_origin(k, tile->origins[first + k]);
  result->seal();
  return result;
}

}  // namespace iron::device::triton_checker
