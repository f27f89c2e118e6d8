// What other families take from the norms.
#pragma once

#include "plan/plan.h"

namespace iron::kernels {

void require_epsilon(float epsilon);

/// Add the launch that normalises a plan's packed tensor, which is not empty
void add_rms_norm_launch(Plan& plan, const DeviceInfo& device, const char* x, const char* weight,
                         const char* out, float epsilon);

}  // namespace iron::kernels
