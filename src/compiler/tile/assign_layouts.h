#pragma once

#include <unordered_map>

#include "compiler/tile/engine.h"

namespace iron::passes::tiles {

/// Choose a layout for each tile that lives in registers, so that few have to change theirs
///
/// Two kinds of tile get none: those in shared memory, and those made only of indices and plain
/// values, which any thread can compute in whatever layout a use wants. Runs after `stage`.
std::unordered_map<ir::ValueId, Layout> assign_layouts(const ir::Function& function,
                                                       const Machine& machine);

}  // namespace iron::passes::tiles
