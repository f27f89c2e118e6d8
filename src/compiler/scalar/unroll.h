#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Write out each short `for_range` whose bounds are constants. Needs `structurize` first.
ir::Function unroll_loops(const ir::Function& function);

}  // namespace iron::passes
