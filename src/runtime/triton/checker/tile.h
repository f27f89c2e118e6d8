// The values of a running program.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/cuda_sim/lanes.h"

namespace iron::device::triton_checker {

/// An element, in the low bits of a word whose others are zero
using Word = std::uint64_t;

/// The number of the load that masked an element off and gave it no value, or 0 for any other
using Origin = std::uint32_t;

/// For each element of a new tile, its place in an old one
using Table = std::vector<std::uint32_t>;

/// Elements, row after row. A tile of one stands for as many copies as are needed.
struct Tile {
  std::uint32_t count = 0;
  std::vector<cuda_sim::Register> registers;
  std::vector<Origin> origins;  ///< Empty if every element is defined

  Word* words() { return registers.front().data(); }
  const Word* words() const { return registers.front().data(); }

  /// Return what to mask a place with, so that any is right for a tile of one
  std::uint32_t reach() const { return count == 1 ? 0 : ~0U; }

  Word operator[](std::uint32_t place) const { return words()[place & reach()]; }
  Origin origin(std::uint32_t place) const {
    return origins.empty() ? 0 : origins[place & reach()];
  }

  void set_origin(std::uint32_t place, Origin origin) {
    if (origin != 0) origins.resize(count);
    if (!origins.empty()) origins[place] = origin;
  }

  /// Call this once the elements are written. It gives a lone one to all lanes.
  void seal() {
    if (count != 1) return;
    const Word only = words()[0];
    registers.front().fill(only);
  }
};

/// Only an array's tile changes once a value holds it
using Held = std::shared_ptr<Tile>;

/// Keeps the memory of dead tiles, which is still in the cache. It must outlive its tiles.
class TilePool {
 public:
  /// Return a tile whose elements are still to be written
  Held make(std::uint32_t count);

  Held scalar(Word value, Origin origin = 0);

  /// Return the elements that a table names
  Held moved(const Held& tile, const Table& table);

  /// Return the elements from `first` on
  Held slice(const Held& tile, std::uint32_t first, std::uint32_t count);

 private:
  std::unordered_map<std::size_t, std::vector<std::unique_ptr<Tile>>> spare_;  // By registers.
};

}  // namespace iron::device::triton_checker
