// A plan as a test or a bench. Each is labelled with the shape of the plan's first operand.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace iron::kernels {

/// Run a plan on `inputs` and expect `outputs`, which must be just what it declares
///
/// Its scratch starts as garbage, and its counters must end as zeros. Give the elements in
/// row-major order, whatever their strides. Each of the layouts' pairs is an input and the output
/// that it is.
TestSetup test_of(const Plan& plan, const std::vector<TestBuffer>& inputs,
                  const std::vector<TestBuffer>& outputs);

/// Time a plan on random inputs, but for those in `chosen`. GB/s leaves out its working memory.
BenchSetup bench_of(const Plan& plan, const std::vector<BenchBuffer>& chosen = {});

}  // namespace iron::kernels
