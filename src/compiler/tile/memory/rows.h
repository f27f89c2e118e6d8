// Where the rows of a tile lie in memory. Views and gathers of whole rows both come to this.
#pragma once

#include "compiler/ir/tiles.h"
#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

struct RowSpan {
  Integer start;  ///< The u64 index of the tile's first column, which may lie outside the array
  Integer is_inside;
  /// The columns that may be accessed, as i32. A view's go on for up to a chunk past the tile's.
  Integer first;
  Integer end;

  static RowSpan of(ir::Builder& builder, ir::ValueId start, ir::ValueId first, ir::ValueId end) {
    return {{builder, start},
            {builder, builder.constant(boolean, 1)},
            {builder, first},
            {builder, end}};
  }

  /// Whether so many columns may be accessed, from this i32 one
  Integer holds(Integer column, unsigned count = 1) const {
    return is_inside & (first <= column) & (column + count <= end);
  }
  Integer index(Integer column) const { return start + column.to(u64); }
};

/// The rows that one thread accesses
struct Rows {
  ir::ValueId array;
  Integer column_stride;
  std::function<RowSpan(Integer place)> span;  ///< By its place among the thread's rows

  // For a view, the whole group agrees on these three.
  Integer is_whole;  ///< Whether every element may be accessed
  Integer skews;     ///< A power of two divides this if it divides each row's address, in elements
  Integer edges;     ///< Likewise, for each first or end column that is within the tile

  ir::Attributes assumed = {};  ///< Those of the access

  /// Whether each row starts at a multiple of so many elements, which is a chunk or less
  Integer start_at_multiples(unsigned length) const;

  /// Whether each is also made of such runs, that are all inside it or all outside
  Integer are_in_runs(unsigned length) const;

  /// Return how many elements a row starts past the start of its chunk
  Integer skew(const RowSpan& row) const;

  RowSpan at(std::size_t place) const { return span(skews.like(place)); }
  bool is_consecutive() const { return column_stride.is(1); }
};

/// Return how many elements an address lies past the start of its chunk
Integer skew_of(ir::ValueId array, Integer index);

/// `row` gives the tile's row for each place among the thread's
Rows rows_of_view(ir::Builder& builder, const ir::Window& window, ir::Shape shape,
                  const std::function<Integer(Integer place)>& row,
                  const ir::Attributes& assumed = {});

/// Return rows that may be accessed only in the tile's own columns
Rows within_tile(Rows rows, unsigned columns);

/// `span` gives each of a thread's `count` rows of a `gather_rows` or a `scatter_rows`
Rows rows_of_spans(ir::Builder& builder, ir::ValueId array, std::size_t count, unsigned columns,
                   const std::function<RowSpan(Integer place)>& span,
                   const ir::Attributes& assumed);

/// Return the one of some values that a u32 names. The last stands for any further ones.
Integer pick(const ir::Values& values, Integer place);

}  // namespace iron::passes::tiles
