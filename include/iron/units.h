#pragma once

#include <cstdint>

namespace iron {

struct Microseconds {
  double value = 0;
};

/// 10^9 bytes a second
struct Gbps {
  double value = 0;
};

/// 10^9 floating-point operations a second
struct Gflops {
  double value = 0;
};

constexpr Gbps bandwidth(std::uint64_t bytes, Microseconds time) {
  return {static_cast<double>(bytes) / time.value / 1e3};
}

constexpr Gflops flop_rate(std::uint64_t flops, Microseconds time) {
  return {static_cast<double>(flops) / time.value / 1e3};
}

}  // namespace iron
