// Which rows of a tile can reach memory. At the edge of a view, the rest need not be computed.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/tiles.h"

namespace iron::passes::cpu_tiles {

class LiveRows {
 public:
  explicit LiveRows(const ir::Function& function);

  /// Return a window, if the only rows of a tile that matter are those inside it. Its `row` and
  /// `rows` are defined outside every loop and branch, though perhaps after the tile.
  std::optional<ir::Window> window_of(ir::ValueId tile) const;

 private:
  void follow(const ir::Op& op);
  void connect(std::span<const ir::ValueId> from, std::span<const ir::ValueId> to);

  const ir::Function* function_;
  std::unordered_map<ir::ValueId, ir::Values> users_;  // Each row of which needs only that row.
  std::unordered_map<ir::ValueId, std::vector<ir::Window>> stores_;
  std::unordered_set<ir::ValueId> needed_whole_;
  std::unordered_set<ir::ValueId> outermost_;
};

}  // namespace iron::passes::cpu_tiles
