// Whether groups have more work the further they lie along an axis, as in causal attention.
#pragma once

#include <optional>

#include "compiler/ir/function.h"

namespace iron::passes::tiles {

struct Slope {
  unsigned axis;
  bool rises;  ///< Or else the work falls
};

/// Return that of the first loop with a product whose length plainly has one
///
/// It is a guess, which takes factors to be positive and nothing to wrap, so only speed may depend
/// on it.
std::optional<Slope> find_slope(const ir::Function& function);

}  // namespace iron::passes::tiles
