#include "compiler/targets/cuda/tile/tile_scheduler.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Near the square root of a large GPU's multiprocessors, and even.
constexpr unsigned band_width = 16;

Integer position(Builder& builder, Opcode code, unsigned axis = 0) {
  return {builder, builder.position(code, axis)};
}

// A divisor that is plainly not zero needs no guard, and its reciprocal can leave the loop.
Integer nonzero(Builder& builder, Integer value) {
  return {builder, builder.apply(Opcode::max, value.id(), 1)};
}

}  // namespace

Integer TileScheduler::keeps_pairs(Builder& builder) const {
  return (position(builder, Opcode::group_count, axes[0]) % 2).equals(0);
}

void TileScheduler::for_each_group(Builder& builder,
                                   const std::function<void(const Values&)>& body) const {
  const Integer across = position(builder, Opcode::group_count, axes[0]);
  const Integer down = position(builder, Opcode::group_count, axes[1]);
  const Integer plane = across * down;
  const Integer total = plane * position(builder, Opcode::group_count, axes[2]);
  const Integer launched = position(builder, Opcode::launched_groups);
  const Integer own = position(builder, Opcode::group_id);
  const Integer full_width = is_banded ? min(across, across.like(band_width)) : across;

  const auto place_of = [&](Integer turn) {
    const Integer layer = turn / nonzero(builder, plane);
    const Integer in_plane = turn - (layer * plane);
    const Integer band_start =
        is_banded ? in_plane / nonzero(builder, full_width * down) * full_width : turn.like(0);
    const Integer in_band = in_plane - (band_start * down);
    const Integer width = min(full_width, across - band_start);
    const Integer line = in_band / nonzero(builder, width);
    Values ids(3);
    ids[axes[0]] = (band_start + in_band - (line * width)).id();
    ids[axes[1]] = line.id();
    ids[axes[2]] = layer.id();
    return ids;
  };
  // Every other round is dealt backwards, which evens out work that grows along the grid.
  const auto round = [&](const Values& arguments) {
    const Integer seat(builder, arguments[1]);
    const Integer turn = Integer(builder, arguments[0]) + seat;
    builder.when((turn < total).id(), [&] { body(place_of(turn)); });
    return Values{(launched - 1 - seat).id()};
  };
  builder.for_range(builder.constant(u32, 0), total.id(), launched.id(), {own.id()}, round);
}

}  // namespace iron::passes::tiles
