// Interval arithmetic over all the groups of one launch.
#pragma once

#include <span>

#include "compiler/ir/function.h"

namespace iron::passes {

/// What the host knows of a launch
struct LaunchValues {
  Dim3 groups;
  std::span<const std::uint64_t> parameters;  ///< Each scalar's bits, and each tensor's address
};

/// The least and the greatest that an integer or a boolean can be. A u64 is taken as signed.
struct Range {
  std::int64_t low = 0;
  std::int64_t high = 0;

  bool is_point() const { return low == high; }
  bool is_true() const { return low == 1; }
};

/// Return the range of a parameter or a constant
Range range_of_leaf(const ir::Function& function, ir::ValueId value, const LaunchValues& launch);

/// Return the range of a pure op's result. `known` has that of each earlier value.
///
/// Any position but `group_id` and `group_count` stands for a value that could be anything.
Range range_of(const ir::Function& function, const ir::Op& op, std::span<const Range> known,
               const LaunchValues& launch);

}  // namespace iron::passes
