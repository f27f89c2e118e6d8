// What the lanes of a SIMD-group do together.
#pragma once

#include "runtime/sim/lane.h"

namespace iron::device::sim {

class Checker;

/// Replace the active lanes' operands with the results. `checker` is null for unchecked code.
void perform(const host::Step& step, Lane* lanes, std::uint32_t active, Checker* checker);

}  // namespace iron::device::sim
