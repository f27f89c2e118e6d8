// What the tests of tiled products expect.
#pragma once

#include "oracles.h"
#include "plan/setups.h"

namespace iron::kernels {

/// Expect each element of "out" to be the sum of `term(element, i)` for `i` below `k`
///
/// A term passes through at most `k` additions, which tensor cores truncate, so each errs by two
/// roundings of the sum of the terms' sizes at most. The oracle's answer is rounded once more, and
/// `term_error` is any relative error in the terms themselves. Rounding two results that are more
/// than a step apart to a narrower dtype can double their distance.
template <class Term>
TestSetup sums_test(const Plan& plan, const std::vector<TestBuffer>& inputs, std::size_t k,
                    double term_error, const Term& term) {
  const Plan::Operand& out = plan.operands()[plan.place_of("out")];
  std::vector<double> want(out.shape.volume());
  double largest = 0;
  for (std::size_t element = 0; element < want.size(); ++element) {
    double size = 0;
    for (std::size_t i = 0; i < k; ++i) {
      const double value = term(element, i);
      want[element] += value;
      size += std::abs(value);
    }
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  const double error = term_error + (static_cast<double>((2 * k) + 1) * f32_rounding);
  return test_of(plan, inputs, {TestBuffer::from_values("out", want, out.dtype)})
      .tolerance(0, (out.dtype == f32 ? 1 : 2) * error * largest);
}

}  // namespace iron::kernels
