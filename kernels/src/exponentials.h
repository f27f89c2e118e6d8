// The denominator of a row's softmax, in one pass.
#pragma once

#include <limits>
#include <numbers>

#include "row.h"

namespace iron::kernels {

/// A GPU has exp2 as an instruction. `fast_math` would use it too, but lets Metal assume that
/// nothing is infinite.
inline Value<f32> quick_exp(const Value<f32>& x) { return exp2(x * std::numbers::log2e_v<float>); }

/// An element's softmax is `quick_exp(element - peak) * scale`, in the thread that read it
struct Exponentials {
  Value<f32> peak;
  Value<f32> scale;
  Value<f32> row_peak;
  Value<f32> row_total;  ///< Of `exp(element - row_peak)`
};

/// Each thread sums its own elements against its own peak, so one pass finds both
template <DType T>
Exponentials add_exponentials(Row<T>& row, const Team& team) {
  // It starts finite, because -infinity less itself is NaN.
  Value<f32> peak = std::numeric_limits<float>::lowest();
  Value<f32> total;
  row.pass([&](const Batch& batch) {
    const auto earlier_peak = peak;
    for (const Piece& piece : batch) {
      for (const auto& value : piece.values) peak = iron::max(peak, value);
    }
    Value<f32> subtotal;
    for (const Piece& piece : batch) {
      for (const auto& value : piece.values) subtotal += quick_exp(value - peak);
    }
    total = fma(total, quick_exp(earlier_peak - peak), subtotal);
  });
  const auto row_peak = team.max(peak);
  const auto weight = quick_exp(peak - row_peak);
  const auto row_total = team.sum(total * weight);
  return {peak, weight / row_total, row_peak, row_total};
}

}  // namespace iron::kernels
