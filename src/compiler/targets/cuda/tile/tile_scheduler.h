// The persistent tile scheduler: which output tile each threadgroup computes next.
#pragma once

#include <array>
#include <functional>

#include "compiler/tile/integer.h"

namespace iron::passes::tiles {

struct TileScheduler {
  /// The grid's axes, from the one that changes fastest
  std::array<unsigned, 3> axes = {0, 1, 2};

  /// Whether to go only a few groups along the first axis before moving along the second. Those
  /// that run together then form a block, and read less between them than a strip would.
  bool is_banded = false;

  /// Return whether real groups 2k and 2k + 1 always get neighbours along the first axis
  Integer keeps_pairs(ir::Builder& builder) const;

  /// Add a loop over this real group's share of the grid. `body` gets each `group_id`.
  void for_each_group(ir::Builder& builder,
                      const std::function<void(const ir::Values&)>& body) const;
};

}  // namespace iron::passes::tiles
