#pragma once

#include "compiler/specialize/assumptions.h"

namespace iron::passes {

/// Stop a Triton kernel's group before it accesses an element outside a tensor's storage
///
/// Triton has no unsigned parameters, so two u64s that follow a tensor are its limits: how many
/// elements lie before it, and how many there are in all. Other tensors are not guarded. Runs after
/// `recover-views`, so that a view costs only a test of its corners, which the host makes if it
/// can.
ir::Function guard_accesses(const ir::Function& function, Assumer* assumer);

}  // namespace iron::passes
