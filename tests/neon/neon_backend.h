// The `cpu` device of an Arm machine, on any other: its kernels are cross-compiled and emulated.
#pragma once

#include "runtime/backend.h"

namespace iron::testing {

/// Return what this machine lacks for it, or ""
std::string why_no_neon();

std::shared_ptr<device::Backend> open_neon();

}  // namespace iron::testing
