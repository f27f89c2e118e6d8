#pragma once

#include "compiler/ir/shapes/index_map.h"
#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

/// Add the arithmetic that takes a place in a tile with this many columns through a map
///
/// `row` and `column` are u32 values or tiles. The result uses each only if it depends on it, and
/// is a sum of a part for each wherever the map allows.
Integer source_index(ir::Builder& builder, const ir::IndexMap& map, std::uint32_t columns,
                     Integer row, Integer column);

}  // namespace iron::passes::tiles
