// What the models behind <iron/suggest.h> know of a device. Times are in cycles of one processor.
#pragma once

#include <iron/suggest.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

namespace iron::device::suggest {

/// What does a `dot`
enum class Engine : std::uint8_t {
  cpu,
  simdgroup,  ///< Metal's matrices
  fma,        ///< An NVIDIA GPU without its tensor cores, as for f32
  mma,
  wgmma,
};

struct Hardware {
  /// Throws an `Error` for a dtype that no `dot` takes
  Hardware(const DeviceInfo& device, DType dtype);

  Engine engine;
  double processors;
  double shared_bytes;
  double element_bytes;  ///< Of an operand in shared memory, or in a CPU's panels
  double multiplies;     ///< In each cycle

  /// Return the registers that each of so many threads has for its tiles
  unsigned tile_registers(unsigned threads) const;

  /// Return the rounds in which the processors take so many groups
  double waves(double groups) const { return std::ceil(groups / processors); }
};

// The bytes that one GPU processor gets in a cycle: from shared memory, from L2, and from DRAM
// while all the others ask too. These are an H100's, and other cards have much the same ratios.
inline constexpr double shared_bandwidth = 128;
inline constexpr double l2_bandwidth = 56;
inline constexpr double dram_bandwidth = 14;

/// On a CPU, packing a tile's operands costs about as much as this many more rows and columns would
inline constexpr double cpu_margin = 32;

/// Return how many tiles cover a size. An empty one counts as the smallest.
inline double tiles_over(std::size_t size, unsigned side) {
  return std::max(std::ceil(static_cast<double>(size) / side), 1.0);
}

/// Return the time of work that goes on side by side. What is shorter is never hidden quite whole.
double overlapped(std::initializer_list<double> times);

std::vector<unsigned> multiples(unsigned step, unsigned first, unsigned last);
std::vector<unsigned> doublings(unsigned first, unsigned last);

/// Return the tiles by rising cost. Of two that cost the same, the later comes first.
std::vector<TileSuggestion> cheapest_first(
    std::vector<TileSuggestion> tiles, const std::function<double(const TileSuggestion&)>& cost);

}  // namespace iron::device::suggest
