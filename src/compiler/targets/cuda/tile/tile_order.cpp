#include "compiler/targets/cuda/tile/tile_order.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Near the square root of a large GPU's multiprocessors. A band's own width is near this, and even.
constexpr unsigned band_width = 16;

Integer groups_along(Builder& builder, unsigned axis) {
  return {builder, builder.position(Opcode::group_count, axis)};
}

}  // namespace

Integer count_groups(Builder& builder) {
  return groups_along(builder, 0) * groups_along(builder, 1) * groups_along(builder, 2);
}

Integer keeps_pairs(Builder& builder, unsigned axis) {
  return (groups_along(builder, axis) % 2).equals(0);
}

Values TileOrder::place_of(Integer turn) const {
  const Integer across = groups_along(turn.builder(), axes[0]);
  const Integer down = groups_along(turn.builder(), axes[1]);
  const Integer plane = across * down;
  // Each band reads all that lies along the second axis, so a narrow last one would be starved.
  const Integer bands = nonzero((across + (band_width / 2)) / band_width);
  const Integer full_width =
      is_banded ? min(across, (across + (bands * 2) - 1) / (bands * 2) * 2) : across;
  const Integer layer = turn / nonzero(plane);
  const Integer in_plane = turn - (layer * plane);
  const Integer band_start =
      is_banded ? in_plane / nonzero(full_width * down) * full_width : turn.like(0);
  const Integer in_band = in_plane - (band_start * down);
  // As a choice between two that are fixed for the launch, it is cheap to divide by.
  const Integer last_start =
      is_banded ? (across - 1) / nonzero(full_width) * full_width : band_start;
  const Integer width =
      (band_start < last_start).choose(nonzero(full_width), nonzero(across - last_start));
  const Integer line = in_band / width;
  Values ids(3);
  ids[axes[0]] = (band_start + in_band - (line * width)).id();
  ids[axes[1]] = line.id();
  ids[axes[2]] = layer.id();
  return ids;
}

}  // namespace iron::passes::tiles
