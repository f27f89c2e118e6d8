// How a CPU keeps the operands of a `dot`: both as its sums, the left in rows and the right in
// panels.
#pragma once

#include "compiler/ir/tiles.h"

namespace iron::passes::cpu_tiles {

/// A panel is this many of a tile's columns, with its rows one after another
inline constexpr std::uint32_t panel_width = ir::dot_granule;

/// The rows of the left operand that one pass over the panels multiplies
inline constexpr std::uint32_t strip_rows = 6;

/// Return the elements from one panel to the next. The spare row spreads them over a cache's sets.
inline std::uint32_t panel_pitch(ir::Shape shape) { return (shape.rows + 1) * panel_width; }

inline bool packs_panels(const ir::Op& op) {
  return op.code == ir::Opcode::broadcast && op.attributes.into_panels;
}

/// Make the conversion and packing of each `dot`'s operands into pure ops, so that `cse` and `licm`
/// do them once. Runs after `tile-algebra`.
ir::Function pack_dot_operands(const ir::Function& function);

}  // namespace iron::passes::cpu_tiles
