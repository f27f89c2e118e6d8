#pragma once

#include "compiler/specialize/assumptions.h"

namespace iron::passes::tiles {

/// Turn each gather or scatter with affine indices and a box for a mask into an access through a
/// view. A remark says why any other of a matrix is not.
///
/// It takes signed arithmetic never to overflow, as Triton does. With no assumer, only constant
/// strides are known to suit a view. Runs after `induction` and `cse`.
ir::Function recover_views(const ir::Function& function, Assumer* assumer);

}  // namespace iron::passes::tiles
