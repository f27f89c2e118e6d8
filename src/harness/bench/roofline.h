#pragma once

#include <memory>

#include "measure/records/records.h"
#include "runtime/backend.h"

namespace iron::harness {

/// Measure a device's ceilings: a copy far larger than its caches, and f32 multiply-adds
events::Roofline measure_roofline(const std::shared_ptr<runtime::Backend>& backend);

/// Compile the kernels for that, and launch nothing
void compile_roofline(const std::shared_ptr<runtime::Backend>& backend);

}  // namespace iron::harness
