#pragma once

#include "compiler/triton/importer.h"

namespace iron::triton {

/// Read what other programs may be writing, in no order with other accesses
Value load_atomically(Importer& in, const Operation& op, const Value& pointers, const Value& mask);

}  // namespace iron::triton
