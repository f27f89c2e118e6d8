// The rules and limits are those of the CUDA toolkit's cuda_occupancy.h and programming guide.
#include "runtime/cuda/occupancy.h"

#include <iron/grid.h>

#include <algorithm>
#include <array>

namespace iron::device::cuda {
namespace {

struct Multiprocessor {
  int capability;
  std::uint64_t warps;
  std::uint64_t groups;
  std::uint64_t shared_kib;
};

constexpr std::array<Multiprocessor, 10> multiprocessors{{{80, 64, 32, 164},
                                                          {86, 48, 16, 100},
                                                          {87, 48, 16, 164},
                                                          {89, 48, 24, 100},
                                                          {90, 64, 32, 228},
                                                          {100, 64, 32, 228},
                                                          {103, 64, 32, 228},
                                                          {110, 48, 24, 228},
                                                          {120, 48, 24, 100},
                                                          {121, 48, 24, 100}}};

// A warp takes its registers from one of four partitions, in whole units.
constexpr std::uint64_t partitions = 4;
constexpr std::uint64_t partition_registers = 16384;
constexpr std::uint64_t register_unit = 256;

constexpr std::uint64_t shared_unit = 128;
constexpr std::uint64_t shared_for_driver = 1024;  // In each group

constexpr std::uint64_t units_in(std::uint64_t count, std::uint64_t unit) {
  return std::max<std::uint64_t>((count + unit - 1) / unit, 1);
}

}  // namespace

void find_occupancy(Resources& resources, int capability) {
  const auto* limits = std::ranges::find(multiprocessors, capability, &Multiprocessor::capability);
  if (limits == multiprocessors.end()) return;
  const std::uint64_t warps = units_in(resources.threads, simd_size);
  const std::uint64_t warp_registers =
      units_in(resources.registers * simd_size, register_unit) * register_unit;
  const std::uint64_t shared =
      units_in(resources.shared_bytes + shared_for_driver, shared_unit) * shared_unit;
  const std::uint64_t groups = std::min({limits->groups, limits->warps / warps,
                                         partition_registers / warp_registers * partitions / warps,
                                         limits->shared_kib * 1024 / shared});
  resources.resident_groups = groups;
  resources.occupancy = static_cast<double>(groups * warps) / static_cast<double>(limits->warps);
}

}  // namespace iron::device::cuda
