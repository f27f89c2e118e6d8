// Convolution as a product of the outputs' windows by the filters. No window is ever stored.
#pragma once

#include "conv/geometry.h"
#include "plan/plan.h"

namespace iron::kernels {

/// Add the launches that write "out" from "x" and "weights"
void add_implicit_gemm(Plan& plan, const DeviceInfo& device, const ConvSizes& sizes);

}  // namespace iron::kernels
