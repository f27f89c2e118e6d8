#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Write out each short `for_range` whose bounds are constants. Needs `remove_jumps` first.
ir::Function unroll_loops(const ir::Function& function);

}  // namespace iron::passes
