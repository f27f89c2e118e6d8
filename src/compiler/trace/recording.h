#pragma once

#include <iron/const_value.h>

#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/function.h"

namespace iron::dsl {

/// The ops that a kernel's body asked for, in the author's dtypes, and what C++ knew besides
struct Recording {
  ir::Function function;
  ir::Values variables;
  /// Values of a narrow integer dtype that stand for a whole `int`: each read of a `Promoted`, and
  /// the result of each reduction of a tile
  std::unordered_set<ir::ValueId> promoted;
  /// The number that was written, for each constant whose dtype does not hold it
  std::unordered_map<ir::ValueId, ConstValue> literals;
};

}  // namespace iron::dsl
