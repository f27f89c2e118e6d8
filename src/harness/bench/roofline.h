#pragma once

#include <memory>

#include "measure/records/records.h"
#include "runtime/backend.h"

namespace iron::runner {

/// Measure a device's ceilings: a copy far larger than its caches, and f32 multiply-adds
events::Roofline measure_roofline(const std::shared_ptr<device::Backend>& backend);

/// Compile the kernels for that, and launch nothing
void compile_roofline(const std::shared_ptr<device::Backend>& backend);

}  // namespace iron::runner
