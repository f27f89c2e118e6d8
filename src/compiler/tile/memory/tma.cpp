#include "compiler/tile/memory/tma.h"

#include "compiler/ir/formula.h"
#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {

using namespace ir;

KnownSizes KnownSizes::of(const Function& function, const std::vector<const Op*>& definitions,
                          const Op& access) {
  const Window window(access.operands);
  const auto is_known = [&](ValueId size) {
    return formula_of(function, definitions, size).has_value();
  };
  return {is_known(window.rows),
          is_known(window.columns),
          is_known(window.row_stride),
          {.alignment = access.attributes.alignment,
           .has_aligned_edges = access.attributes.has_aligned_edges,
           .suits_tma = access.attributes.suits_tma}};
}

TmaView::TmaView(Builder& builder, const Window& window, KnownSizes known, Shape box)
    : builder_(&builder),
      window_(window),
      known_(known),
      chunk_(chunk_of(builder.dtype(window.array))),
      map_(builder.apply(
          Opcode::tensor_map,
          {window.array, known.rows ? window.rows : builder.constant(u32, abi::unbounded_size),
           known.columns ? window.columns : builder.constant(u32, abi::unbounded_size),
           window.row_stride, builder.constant(u32, box.rows), builder.constant(u32, box.columns)},
          u64, {.suits_tma = known.assumed.suits_tma})) {}

// The map's third axis counts chunks, with a signed coordinate.
Integer TmaView::can_load(Integer row, Integer column, Shape shape) const {
  const Attributes& assumed = known_.assumed;
  Integer suits = of(builder_->constant(boolean, assumed.suits_tma ? 1 : 0));
  if (assumed.alignment % chunk_ != 0) return suits;
  if (const Integer offset = of(window_.offset); !assumed.suits_tma) {
    suits = (!of(map_).equals(0)) & ((offset.to(u32) | column) % chunk_).equals(0) &
            (offset / chunk_ <= max_view_size);
  }
  const auto ends_inside = [&](Integer first, unsigned side, ValueId size) {
    return (first.to(i32).to(i64) + side) <= of(size).to(i64);
  };
  if (!known_.rows) suits = suits & ends_inside(row, shape.rows, window_.rows);
  if (!known_.columns) suits = suits & ends_inside(column, shape.columns, window_.columns);
  return suits;
}

// TMA stores from no negative place, and is not trusted with part of a chunk.
Integer TmaView::can_store(Integer row, Integer column, Shape shape) const {
  const Integer ends_at_chunk =
      (of(window_.columns) % chunk_).equals(0) | (column + shape.columns <= of(window_.columns));
  const Integer suits = can_load(row, column, shape);
  if (suits.is(0)) return suits;
  if (!known_.assumed.suits_tma) return suits & ((row | column) <= max_view_size) & ends_at_chunk;
  return known_.assumed.has_aligned_edges ? suits : suits & ends_at_chunk;
}

Values TmaView::operands(Integer row, Integer column) const {
  return {window_.array, map_, column.id(), row.id(), (of(window_.offset) / chunk_).to(u32).id()};
}

}  // namespace iron::passes::tiles
