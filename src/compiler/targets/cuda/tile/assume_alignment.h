#pragma once

#include "compiler/specialize/assumptions.h"
#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Mark each access to rows with how they are aligned in the example launch, and with whether TMA
/// can take all its tiles. Later passes then write one path for it, and not one for each alignment.
///
/// Runs after `address-analysis`, and before `schedule-tiles` hides which groups there are.
ir::Function assume_alignment(const ir::Function& function, const Machine& machine,
                              Assumer* assumer);

}  // namespace iron::passes::tiles
