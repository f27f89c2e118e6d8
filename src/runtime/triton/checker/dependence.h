#pragma once

#include <unordered_map>

#include "compiler/ir/function.h"

namespace iron::device::triton_checker {

/// A bit for each axis of the grid
using Axes = unsigned;

/// Return, for each store to a tensor, the axes of `program_id` that its value depends on, and that
/// have no say in whether or where it writes. Programs along those agree only by chance.
std::unordered_map<const ir::Op*, Axes> find_contested_axes(const ir::Function& function);

}  // namespace iron::device::triton_checker
