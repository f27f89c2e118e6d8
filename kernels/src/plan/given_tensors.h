#pragma once

#include <span>

#include "plan/run.h"

namespace iron::kernels {

/// Put the caller's tensors in `room`, in the order that the plan declares them, and return those
///
/// Throws an `Error` unless they are what it declares. `room` is no shorter than `tensors`.
std::span<const Argument> checked_tensors(const Plan& plan, std::span<const Given> tensors,
                                          std::span<Argument> room);

}  // namespace iron::kernels
