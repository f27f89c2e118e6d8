#pragma once

#include "compiler/triton/importer.h"

namespace iron::triton {

/// Fail the launch with a `tt.assert`'s message and line, if any element of `fails` is true
void fail_assertion_where(Importer& in, const Operation& assertion, ValueId fails);

}  // namespace iron::triton
