#pragma once

#include "runtime/compile.h"

namespace iron::device {

/// Compile a DSL kernel for a device, first for the usual launch. No pass runs if that device was
/// lately asked for the same trace. Several threads may call this at once.
std::shared_ptr<const Program> compile_cached(const std::shared_ptr<Backend>& backend,
                                              const TracedKernel& traced, const Grid& grid,
                                              detail::PlanRole role);

}  // namespace iron::device
