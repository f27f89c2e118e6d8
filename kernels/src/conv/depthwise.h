// Convolution in which each filter sees one channel, so that there is no product of matrices.
#pragma once

#include "conv/geometry.h"
#include "plan/plan.h"

namespace iron::kernels {

bool is_depthwise(const ConvSizes& sizes);

/// Add the launch that writes "out" from "x" and "weights"
void add_depthwise(Plan& plan, const DeviceInfo& device, const ConvSizes& sizes);

}  // namespace iron::kernels
