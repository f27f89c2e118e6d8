// How many groups with a producer share a multiprocessor.
#pragma once

#include "compiler/specialize/assumptions.h"
#include "compiler/tile/machine.h"

namespace iron::passes::tiles {

/// Return the most that its registers allow, or 1 unless the example launch has that use for them
///
/// A group of small tiles waits for each product and each barrier, and only another hides that.
unsigned most_resident_groups(const ir::Function& function, const Machine& machine,
                              Assumer* assumer);

}  // namespace iron::passes::tiles
