#pragma once

#include "compiler/ir/function.h"

namespace iron::dsl {

/// Handle the steps and sizes that only the device knows. `apply_conversions` comes first.
///
/// A range whose step turns out negative counts down. The launch fails on a step of 0 that comes
/// from data, and on a view's 64-bit size from data that is past the limit. The host checks others.
ir::Function resolve_run_time_bounds(ir::Function function);

}  // namespace iron::dsl
