// Convolution for a CPU, where a filter sees too few channels for a product of tiles to pay.
#pragma once

#include "conv/geometry.h"
#include "plan/plan.h"

namespace iron::kernels {

/// Whether the device is a CPU, and the filters are depthwise or a stem's, and fill a vector
bool is_direct(const DeviceInfo& device, const ConvSizes& sizes);

/// Add the launches that write "out" from "x" and "weights"
void add_direct(Plan& plan, const ConvSizes& sizes);

}  // namespace iron::kernels
