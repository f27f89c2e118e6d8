#pragma once

#include "compiler/ir/function.h"

namespace iron::passes {

/// Give a loop over threads a second body without its bounds guards, for when all threads pass
///
/// A guard compares an index that rises evenly with the thread, so testing the first thread and the
/// last tests them all. Runs after `loop-fission` and `tile-loops`, and leaves dead code.
ir::Function unswitch_guards(const ir::Function& function);

}  // namespace iron::passes
