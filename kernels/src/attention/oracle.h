// What the tests of attention expect.
#pragma once

#include "attention/call.h"
#include "oracles.h"
#include "plan/setups.h"

namespace iron::kernels {

/// The values of `q`, `k` and `v`, for a test to alter
struct AttentionInputs {
  /// Make scores that spread by about 2 once scaled, so that a few keys decide each answer
  explicit AttentionInputs(const AttentionSizes& sizes)
      : q(random_values("q", sizes.heads() * sizes.queries * sizes.size, -6, 6)),
        k(random_values("k", sizes.key_heads * sizes.keys * sizes.size)),
        v(random_values("v", sizes.key_heads * sizes.keys * sizes.value_size)) {}

  std::vector<TestBuffer> buffers(DType dt) const {
    return {TestBuffer::from_values("q", q, dt), TestBuffer::from_values("k", k, dt),
            TestBuffer::from_values("v", v, dt)};
  }

  std::vector<double> q;
  std::vector<double> k;
  std::vector<double> v;
};

/// Bound the error of a weighted mean of values within [-1, 1], whose scores are sums of terms with
/// sizes that add up to `score_size` at most
inline double attention_error(const AttentionSizes& sizes, DType dt, double score_size) {
  const auto size = static_cast<double>(sizes.size);
  const auto keys = static_cast<double>(sizes.keys);
  // A score has a truncated addition for each term, and 6 more roundings on its way to an exponent.
  // That error, and 2 ulp of exp2, is a weight's relative one, above the line and below it.
  const double weights = 2 * ((((2 * size) + 6) * score_size) + 4);
  // Both sums have an addition for each key, and a rescaling, or a merging, for 16 keys at most.
  const double sums = (3 * keys) + (2 * 6 * std::ceil(keys / 16)) + 8;
  // The weights above the line are rounded to the dtype, where f16's may be subnormal.
  const double narrowing = dt == bf16 ? 0x1p-8 : 0x1p-11 + (keys * 0x1p-25);
  const double error = (weights + sums) * f32_rounding;
  // Rounding two results that are more than a step apart can double their distance.
  return dt == f32 ? error : 2 * (error + narrowing);
}

/// Expect "out" to be the attention of the first three inputs, in which each query sees the first
/// `seen(key_head, query)` keys
template <class Seen>
TestSetup attention_test(const Plan& plan, const std::vector<TestBuffer>& inputs,
                         const AttentionSizes& sizes, double scale, const Seen& seen) {
  const std::vector<double> q = inputs[0].values();
  const std::vector<double> k = inputs[1].values();
  const std::vector<double> v = inputs[2].values();
  std::vector<double> want(sizes.heads() * sizes.queries * sizes.value_size);
  double score_size = 0;
  for (std::size_t row = 0; row < sizes.heads() * sizes.queries; ++row) {
    const std::size_t key_head = row / sizes.queries / sizes.sharing;
    const std::size_t first = key_head * sizes.keys;
    std::vector<double> weights(seen(key_head, row % sizes.queries));
    double peak = std::numeric_limits<double>::lowest();
    for (std::size_t key = 0; key < weights.size(); ++key) {
      double size = 0;
      for (std::size_t i = 0; i < sizes.size; ++i) {
        const double term = scale * q[(row * sizes.size) + i] * k[((first + key) * sizes.size) + i];
        weights[key] += term;
        size += std::abs(term);
      }
      peak = std::fmax(peak, weights[key]);
      if (std::isfinite(size)) score_size = std::max(score_size, size);
    }
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - peak);
    for (std::size_t key = 0; total != 0 && key < weights.size(); ++key) {
      for (std::size_t i = 0; i < sizes.value_size; ++i) {
        want[(row * sizes.value_size) + i] +=
            weights[key] / total * v[((first + key) * sizes.value_size) + i];
      }
    }
  }
  const DType dt = inputs[0].dtype();
  return test_of(plan, inputs, {TestBuffer::from_values("out", want, dt)})
      .tolerance(0, attention_error(sizes, dt, score_size));
}

}  // namespace iron::kernels
