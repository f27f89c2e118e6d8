// What matrix-vector products share, however the matrix is stored. A group works on several rows,
// so that each element of the vector is loaded and widened once for all of them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "oracles.h"
#include "plan/setups.h"

namespace iron::kernels {

/// A value for each row that a group works on
template <DType D>
using PerRow = std::vector<Value<D>>;

/// Return this group's rows. Past the end the last row repeats, so that loads need no guard.
inline PerRow<u32> group_rows(const Value<u32>& rows, unsigned per_group) {
  PerRow<u32> numbers;
  for (unsigned r = 0; r < per_group; ++r)
    numbers.push_back(min((group_id() * per_group) + r, rows - 1));
  return numbers;
}

/// Add up each row's sums across the group, and return a function that gives one row's total. The
/// rows number a power of two to 32.
inline auto add_across_group(PerRow<f32> sums) {
  const auto per_group = static_cast<unsigned>(sums.size());
  // Lanes swap half of their rows at each step, so a row costs about one shuffle and not five.
  for (unsigned half = per_group / 2; half > 0; half /= 2) {
    const auto keeps_upper = (lane_id() & half) != 0;
    for (unsigned r = 0; r < half; ++r) {
      sums[r] = select(keeps_upper, sums[r + half], sums[r]) +
                simd_shuffle_xor(select(keeps_upper, sums[r], sums[r + half]), half);
    }
  }
  for (unsigned distance = per_group; distance < simd_size; distance *= 2)
    sums[0] += simd_shuffle_xor(sums[0], distance);

  const auto partial = shared<f32>(std::size_t{simd_size} * per_group);
  store(partial[(simd_id() * per_group) + lane_id()], sums[0], lane_id() < per_group);
  barrier();
  return [=](const Value<u32>& row) {
    Value<f32> total;
    for (const auto simd : range(0, group_size() / simd_size))
      total += load(partial[(simd * per_group) + row]);
    return total;
  };
}

/// Have a thread store `result(its row in the group, that row)` for each of the group's rows
template <DType T, class Result>
void store_rows(const Array<T>& out, const Value<u32>& rows, unsigned per_group,
                const Result& result) {
  const auto row = (group_id() * per_group) + local_id();
  IRON_IF((local_id() < per_group) & (row < rows)) {
    store(out[row], cast<T>(result(local_id(), row)));
  }
}

/// Return up to `most` threads, in whole SIMD-groups, that share a row of this many steps evenly
inline std::size_t threads_for(std::size_t steps, std::size_t most) {
  const std::size_t rounds = std::bit_ceil(ceil_div(steps, most));
  return std::max<std::size_t>(ceil_div(steps, rounds * simd_size), 1) * simd_size;
}

/// Return up to `most` rows for each group, which are `usual` in a large matrix with long rows
inline unsigned rows_per_group(const DeviceInfo& device, std::size_t rows, std::size_t row_bytes,
                               unsigned usual, unsigned most) {
  // A GPU starts about a group a nanosecond, so one that reads less leaves memory idle.
  constexpr std::size_t least_bytes = 8 << 10;
  // A small matrix is read soonest by a single wave.
  constexpr std::size_t small_bytes = 24 << 20;
  unsigned count = rows * row_bytes <= small_bytes ? 8 : usual;
  while (count < most && count * row_bytes < least_bytes) count *= 2;
  while (count > 1 && rows / count < device.processors * 3 / 4) count /= 2;
  return count;
}

#ifndef IRON_KERNELS_LIBRARY

/// Expect the product of `x` and a matrix, whose elements `parts_of(row, column)` gives as two
/// addends
///
/// A term passes through at most `roundings` roundings in its thread, and then those of the group's
/// sum. Each errs by 2^-24 of the sum of the terms' sizes at most. Rounding two results that are
/// more than a step apart to a narrower dtype can double their distance.
template <class Parts>
TestSetup product_test(const Plan& plan, const std::vector<TestBuffer>& inputs, std::size_t rows,
                       std::size_t roundings, std::size_t threads, const Parts& parts_of) {
  const std::vector<double> x = inputs.back().values();
  std::vector<double> want(rows);
  double largest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    double size = 0;
    for (std::size_t column = 0; column < x.size(); ++column) {
      const auto [first, second] = parts_of(row, column);
      want[row] += (first + second) * x[column];
      size += (std::abs(first) + std::abs(second)) * std::abs(x[column]);
    }
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  const std::size_t depth = roundings + std::countr_zero(simd_size) + (threads / simd_size);
  return test_of(plan, inputs, {TestBuffer::from_values("out", want, inputs.back().dtype())})
      .tolerance(0, 2 * static_cast<double>(depth) * f32_rounding * largest);
}

#endif

}  // namespace iron::kernels
