#include "segments.h"

namespace iron::kernels {

constexpr unsigned entry_words = 6;

// A thread finds one tile. It goes through the rows before the first segment, each segment, and the
// rows after the last.
IRON_KERNEL_T(find_segment_tiles, (u32), Tensor<T> bounds, Tensor<T> other_bounds, Tensor<T> list,
              Scalar<u32> tiles, Scalar<u32> segments, Scalar<u32> rows, Scalar<u32> other_rows,
              Constant<u32> tile_height, Constant<boolean> has_start, Constant<boolean> has_other) {
  const unsigned height = tile_height.value_or(64);
  const unsigned skipped = has_start.value_or(false) ? 1 : 0;
  const auto other_bound = [&](const Value<u32>& place) {
    return has_other.value_or(false) ? min(load(other_bounds[place]), other_rows) : Value<u32>();
  };
  Pack<u32, entry_words> entry{segments, 0, 0, 0, 0, 0};
  Value<u32> earlier_tiles;
  const auto consider = [&](const Value<u32>& segment, const Value<u32>& start,
                            const Value<u32>& end, const Value<u32>& other_start,
                            const Value<u32>& other_end) {
    const auto place = program_id() - earlier_tiles;
    const auto count = (end - start + (height - 1)) / height;
    const Pack<u32, entry_words> own{segment,        start,       end - start,
                                     place * height, other_start, other_end - other_start};
    for (unsigned k = 0; k < entry_words; ++k) entry[k] = select(place < count, own[k], entry[k]);
    earlier_tiles += count;
  };

  Value<u32> start = skipped == 1 ? min(load(bounds[0]), rows) : Value<u32>();
  Value<u32> other_start = other_bound(0);
  consider(segments, 0, start, 0, 0);
  for (const auto segment : range(0, segments)) {
    const auto end = max(min(load(bounds[segment + skipped]), rows), start);
    const auto other_end = max(other_bound(segment + 1), other_start);
    consider(segment, start, end, other_start, other_end);
    start = end;
    other_start = other_end;
  }
  consider(segments, start, rows, 0, 0);
  IRON_IF(program_id() < tiles) {
    for (unsigned k = 0; k < entry_words; ++k)
      store(list[(program_id() * entry_words) + k], entry[k]);
  }
}

std::size_t list_segment_tiles(Plan& plan, const Segments& segments, std::size_t height) {
  const std::size_t pieces = segments.count + (segments.has_start ? 2 : 1);
  const std::size_t tiles =
      (segments.rows + (std::min(pieces, segments.rows) * (height - 1))) / height;
  const bool has_other = segments.other_bounds != nullptr;
  plan.scratch("segment_tiles", tiles * entry_words, u32);
  plan.launch(
      find_segment_tiles::kernel_ir_for(u32), Grid::linear(tiles, 64),
      {segments.bounds, has_other ? segments.other_bounds : Plan::Binding(), "segment_tiles", tiles,
       segments.count, segments.rows, segments.other_rows},
      {{"tile_height", height}, {"has_start", segments.has_start}, {"has_other", has_other}});
  return tiles;
}

SegmentTile SegmentTile::from(const Array<u32>& list, const Value<u32>& tile) {
  const auto word = [&](unsigned k) { return load(list[(tile * entry_words) + k]); };
  return {word(0), word(1), word(2), word(3), word(4), word(5)};
}

}  // namespace iron::kernels
