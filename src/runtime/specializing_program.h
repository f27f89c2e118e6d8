#pragma once

#include "runtime/backend.h"

namespace iron::device {

/// Load code that was generated from a specialization. If it assumes anything, a launch that does
/// not suit it compiles other code first, and keeps that for those like it.
std::shared_ptr<const Program> load_specialized(const std::shared_ptr<Backend>& backend,
                                                const Specialization& specialization,
                                                const Generated& generated);

}  // namespace iron::device
