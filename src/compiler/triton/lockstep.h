// Scalar code, run on every element of a tensor at once, as a warp runs it on its lanes.
#pragma once

#include "compiler/triton/importer.h"

namespace iron::triton {

/// Takes a `tt.assert`, and where it fails
using AssertionHandler = std::function<void(const Operation& assertion, const Value& fails)>;

/// Import `owner`'s region for arguments of one shape, and return its results in that shape
///
/// Both sides of a branch are computed, and a loop goes on until every element has left it. So the
/// code may load and assert, which a mask can confine, and may have no other effect.
std::vector<Value> import_in_lockstep(Importer& in, const Operation& owner,
                                      const std::vector<Value>& arguments,
                                      const AssertionHandler& on_assertion);

}  // namespace iron::triton
