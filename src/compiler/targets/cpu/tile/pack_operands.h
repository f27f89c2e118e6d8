// How a CPU keeps the operands of a `dot`: the left in rows and the right in panels.
#pragma once

#include "compiler/ir/tiles.h"

namespace iron::passes::cpu_tiles {

/// A panel is this many of a tile's columns, with its rows one after another
inline constexpr std::uint32_t panel_width = ir::dot_granule;

/// Whether operands of a dtype stay narrow, with neighbours along the depth sharing a 32-bit word.
/// The others are converted to the dtype of the sums.
inline bool is_in_words(DType dtype) { return dtype == bf16 || dtype == i8 || dtype == u8; }

inline bool packs_panels(const ir::Op& op) {
  return op.code == ir::Opcode::broadcast && op.attributes.into_panels;
}

/// Make the conversion and packing of each `dot`'s operands into pure ops, so that `cse` and `licm`
/// do them once. Runs after `tile-algebra`.
ir::Function pack_dot_operands(const ir::Function& function);

}  // namespace iron::passes::cpu_tiles
