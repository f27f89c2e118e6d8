#pragma once

#include "compiler/specialize/assumptions.h"
#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Make a kernel persistent if it will have a producer, or if its author asks for split-K or
/// stream-K. Each real group then takes the author's in turn, so that the next one's tiles arrive
/// while this one's results leave. Those of a last wave that would not fill the GPU are split along
/// their loop, unless there is an assumer whose example launch has no such wave.
///
/// Marks the loads that neighbouring groups can share. Runs after `insert-barriers`.
ir::Function schedule_tiles(const ir::Function& function, const Machine& machine, Assumer* assumer);

/// Throw an `Error` if the author asks to split a kernel that cannot be, on any device
ir::Function verify_splitting(const ir::Function& function);

}  // namespace iron::passes::tiles
