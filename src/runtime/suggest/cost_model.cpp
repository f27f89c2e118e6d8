#include "runtime/suggest/cost_model.h"

#include <algorithm>
#include <numeric>

#include "compiler/targets/cuda/tile/registers.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device::suggest {
namespace {

Engine engine_of(const DeviceInfo& device, DType dtype) {
  if (is_float(dtype) ? is_packed(dtype) : dtype != i8 && dtype != u8) {
    throw usage_error(
        "tiles are suggested for a dot of floats of 8 bits or more, or of 8-bit integers, and not of {}",
        to_string(dtype));
  }
  if (device.architecture.empty())
    return device.shared_bytes == 0 ? Engine::cpu : Engine::simdgroup;
  if (dtype == f32) return Engine::fma;
  return device.architecture == "sm_90" ? Engine::wgmma : Engine::mma;
}

bool is_widened(Engine engine, DType dtype) {
  return engine == Engine::simdgroup || (engine == Engine::cpu && dtype == f16);
}

// Tensor cores take bytes at a fixed rate, so narrower elements go faster.
double multiplies_of(Engine engine, double element_bytes) {
  if (engine == Engine::wgmma) return 4096 / element_bytes;
  return engine == Engine::mma ? 2048 / element_bytes : 128;
}

}  // namespace

Hardware::Hardware(const DeviceInfo& device, DType dtype)
    : engine(engine_of(device, dtype)),
      processors(std::max(device.processors, 1U)),
      shared_bytes(static_cast<double>(device.shared_bytes)),
      element_bytes(static_cast<double>(size_of(is_widened(engine, dtype) ? f32 : dtype))),
      multiplies(multiplies_of(engine, element_bytes)) {}

unsigned Hardware::tile_registers(unsigned threads) const {
  using namespace passes::tiles;
  switch (engine) {
    case Engine::wgmma: return std::min(consumer_registers(threads) - spare_registers - 8, 192U);
    case Engine::mma: return 192;
    // These two also hold blocks of their operands, and Apple's GPUs have half the registers.
    case Engine::fma: return 96;
    default: return 80;
  }
}

double overlapped(std::initializer_list<double> times) {
  return (0.9 * std::max(times)) + (0.1 * std::reduce(times.begin(), times.end()));
}

std::vector<unsigned> multiples(unsigned step, unsigned first, unsigned last) {
  std::vector<unsigned> sizes;
  for (unsigned size = first; size <= last; size += step) sizes.push_back(size);
  return sizes;
}

std::vector<unsigned> doublings(unsigned first, unsigned last) {
  std::vector<unsigned> sizes;
  for (unsigned size = first; size <= last; size *= 2) sizes.push_back(size);
  return sizes;
}

std::vector<TileSuggestion> cheapest_first(
    std::vector<TileSuggestion> tiles, const std::function<double(const TileSuggestion&)>& cost) {
  std::vector<std::pair<double, TileSuggestion>> costed;
  costed.reserve(tiles.size());
  for (const TileSuggestion& tile : tiles) costed.emplace_back(cost(tile), tile);
  std::ranges::reverse(costed);  // Of two that cost the same, the later one wins.
  std::ranges::stable_sort(costed, {}, [](const auto& one) { return one.first; });
  std::ranges::transform(costed, tiles.begin(), [](const auto& one) { return one.second; });
  return tiles;
}

}  // namespace iron::device::suggest
