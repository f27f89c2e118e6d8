// The order in which persistent groups take the author's.
#pragma once

#include <array>

#include "compiler/scalar/integer.h"
#include "compiler/tile/slope.h"

namespace iron::passes::tiles {

struct TileOrder {
  /// The grid's axes, from the one that changes fastest
  std::array<unsigned, 3> axes = {0, 1, 2};

  /// Whether to go only a few groups along the first axis before moving along the second. Those
  /// that run together then form a block, and read less between them than a strip would.
  bool is_banded = false;

  /// If the work changes along an axis, the bands are across that one
  std::optional<Slope> slope;

  /// Return the `group_id`s of the group whose turn this is
  ir::Values place_of(Integer turn) const;
};

/// Return the count of the author's groups
Integer count_groups(ir::Builder& builder);

/// Return whether turns 2k and 2k + 1 are always neighbours along this axis, if it is the first
Integer keeps_pairs(ir::Builder& builder, unsigned axis);

}  // namespace iron::passes::tiles
