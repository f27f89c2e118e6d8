#pragma once

#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

/// Return the rounds of a `for_range` with this begin, end and step
Integer count_rounds(ir::Builder& builder, const ir::Values& bounds);

/// Compute from its loop's counter each integer, or tile of them, that every round adds the same
/// amount to. Other passes then see where any round's accesses are without running those before.
ir::Function expand_induction_variables(const ir::Function& function);

}  // namespace iron::passes::tiles
