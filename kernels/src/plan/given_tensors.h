#pragma once

#include <span>

#include "plan/run.h"

namespace iron::kernels {

Layouts layouts_of(std::span<const Given> tensors);

/// Append bytes that are the same wherever `layouts_of` is, and none if the tensors are plain
void append_layouts(std::string& key, std::span<const Given> tensors);

/// Put the caller's tensors in `room`, in the order that the plan declares them, and return those
///
/// Throws an `Error` unless they are what it declares. `room` is no shorter than `tensors`.
std::span<const Argument> checked_tensors(const Plan& plan, std::span<const Given> tensors,
                                          std::span<Argument> room);

}  // namespace iron::kernels
