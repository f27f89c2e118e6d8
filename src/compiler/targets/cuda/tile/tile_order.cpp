#include "compiler/targets/cuda/tile/tile_order.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Near the square root of a large GPU's multiprocessors. A band's own width is near this, and even.
constexpr unsigned band_width = 16;

// On a slope. With more, the few groups of a line that run together find less of its tiles in L2.
constexpr unsigned waves_in_a_band = 2;

Integer groups_along(Builder& builder, unsigned axis) {
  return {builder, builder.position(Opcode::group_count, axis)};
}

// Waves are dealt to and fro, which evens out work that changes steadily but not a sawtooth. So a
// band of lines goes along the slope together, each band the other way, and the last one downhill.
Values place_on_slope(Integer turn, Slope slope, const std::array<unsigned, 3>& axes) {
  Builder& builder = turn.builder();
  const unsigned second = axes[0] == slope.axis ? axes[1] : axes[0];
  const unsigned third = axes[2] == slope.axis ? axes[1] : axes[2];
  const Integer length = nonzero(groups_along(builder, slope.axis));
  const Integer down = nonzero(groups_along(builder, second));
  const Integer lines = down * nonzero(groups_along(builder, third));
  const Integer seats(builder, builder.position(Opcode::launched_groups));
  const Integer bands = ((lines * length - 1) / nonzero(seats * waves_in_a_band)) + 1;
  const Integer full_width = ((lines - 1) / nonzero(bands)) + 1;
  const Integer last_band = (lines - 1) / nonzero(full_width);

  const Integer band = turn / nonzero(full_width * length);
  const Integer in_band = turn - (band * full_width * length);
  const Integer width =
      (band < last_band).choose(nonzero(full_width), nonzero(lines - (last_band * full_width)));
  const Integer step = in_band / width;
  const Integer line = (band * full_width) + in_band - (step * width);
  const Integer is_backwards = ((last_band - band) % 2).equals(slope.rises ? 0 : 1);
  Values ids(3);
  ids[slope.axis] = is_backwards.choose(length - 1 - step, step).id();
  ids[second] = (line % down).id();
  ids[third] = (line / down).id();
  return ids;
}

}  // namespace

Integer count_groups(Builder& builder) {
  return groups_along(builder, 0) * groups_along(builder, 1) * groups_along(builder, 2);
}

Integer keeps_pairs(Builder& builder, unsigned axis) {
  return (groups_along(builder, axis) % 2).equals(0);
}

Values TileOrder::place_of(Integer turn) const {
  if (slope) return place_on_slope(turn, *slope, axes);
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
