#include "compiler/tile/memory/rows.h"

#include <algorithm>

#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

Integer edges_of(Integer first, Integer end, unsigned columns) {
  const Integer zero = first.like(0);
  const Integer side = first.like(columns);
  return ((first < side).choose(max(first, zero), zero) | (end < side).choose(max(end, zero), zero))
      .to(u32);
}

}  // namespace

Integer skew_of(ValueId array, Integer index) {
  Builder& builder = index.builder();
  return {builder, builder.apply(Opcode::misalignment, {array, index.id()}, u32,
                                 {.length = chunk_of(builder.dtype(array))})};
}

Integer Rows::start_at_multiples(unsigned length) const {
  if (assumed.alignment == 0) return (skews % length).equals(0);
  return is_whole.like(assumed.alignment >= length ? 1 : 0);
}

Integer Rows::are_in_runs(unsigned length) const {
  if (assumed.alignment == 0) return ((skews | edges) % length).equals(0);
  if (assumed.alignment < length || assumed.has_aligned_edges) return start_at_multiples(length);
  return (edges % length).equals(0);
}

Integer Rows::skew(const RowSpan& row) const {
  const bool is_aligned = assumed.alignment == chunk_of(skews.builder().dtype(array));
  return is_aligned ? skews.like(0) : skew_of(array, row.start);
}

Integer pick(const Values& values, Integer place) {
  Builder& builder = place.builder();
  if (builder.target().is_constant(place.id()))
    return {builder,
            values[std::min<std::size_t>(builder.target().bits(place.id()), values.size() - 1)]};
  Integer chosen(builder, values.back());
  for (std::size_t k = 0; k + 1 < values.size(); ++k)
    chosen = place.equals(k).choose({builder, values[k]}, chosen);
  return chosen;
}

Rows rows_of_view(Builder& builder, const Window& window, Shape shape,
                  const std::function<Integer(Integer)>& row, const Attributes& assumed) {
  const auto of = [&](ValueId value) { return Integer(builder, value); };
  const auto as_signed = [&](ValueId place) { return of(place).to(i32).to(u64); };
  const auto fits = [&](ValueId first, ValueId length, unsigned side) {
    return (of(first) < of(length)) & (number(builder, side) <= of(length) - of(first));
  };
  const Integer stride = of(window.row_stride).to(u64);
  const Integer corner = of(window.offset) + (as_signed(window.row) * stride) +
                         (as_signed(window.column) * of(window.column_stride).to(u64));

  const Integer column = of(window.column);
  const Integer is_negative = assumed.starts_inside ? of(builder.constant(boolean, 0))
                                                    : number(builder, max_view_size) < column;
  const Integer reach = number(builder, shape.columns + chunk_bytes);
  const Integer zero = reach.like(0);
  // Only a misaligned row has a use for what comes before the tile.
  const bool is_aligned = assumed.alignment == chunk_of(builder.dtype(window.array));
  const Integer before = is_aligned ? zero : min(column, reach.like(chunk_bytes));
  const Integer first = is_negative.choose(min(zero - column, reach), zero - before).to(i32);
  const Integer end = (is_negative | (column < of(window.columns)))
                          .choose(min(of(window.columns) - column, reach), zero)
                          .to(i32);
  const auto span = [=, top = of(window.row), rows = of(window.rows)](Integer place) {
    const Integer own = row(place);
    return RowSpan{corner + (own.to(u64) * stride), top + own < rows, first, end};
  };
  return {window.array,
          of(window.column_stride),
          span,
          fits(window.row, window.rows, shape.rows) &
              fits(window.column, window.columns, shape.columns),
          skew_of(window.array, corner) | (shape.rows > 1 ? of(window.row_stride) : zero),
          edges_of(first, end, shape.columns),
          assumed};
}

Rows within_tile(Rows rows, unsigned columns) {
  rows.span = [wider = std::move(rows.span), columns](Integer place) {
    RowSpan row = wider(place);
    row.first = max(row.first, row.first.like(0));
    row.end = min(row.end, row.end.like(columns));
    return row;
  };
  return rows;
}

Rows rows_of_spans(Builder& builder, ValueId array, std::size_t count, unsigned columns,
                   const std::function<RowSpan(Integer)>& span, const Attributes& assumed) {
  const Integer zero = number(builder, 0);
  Rows rows{array, zero.like(1), span, zero.equals(0), zero, zero, assumed};
  for (std::size_t k = 0; k < count; ++k) {
    const RowSpan row = rows.at(k);
    rows.is_whole = rows.is_whole & row.holds(row.first.like(0), columns);
    // The distances between rows seldom change with a loop, and so can be worked out before it.
    const Integer start = row.start.to(u32);
    rows.skews =
        rows.skews | (k == 0 ? skew_of(array, zero) + start : start - rows.at(0).start.to(u32));
    rows.edges = rows.edges | edges_of(row.first, row.end, columns);
  }
  return rows;
}

}  // namespace iron::passes::tiles
