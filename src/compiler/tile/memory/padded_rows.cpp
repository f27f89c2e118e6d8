#include "compiler/tile/memory/padded_rows.h"

#include <algorithm>

#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

class PaddedReader {
 public:
  PaddedReader(const Thread& thread, const PaddedTile& tile, Shape shape, const Layout& layout)
      : builder_(thread.builder),
        tile_(&tile),
        shape_(shape),
        layout_(&layout),
        dtype_(builder_->dtype(tile.array)),
        length_(layout.columns.run(chunk_of(dtype_))),
        pitch_(PaddedRows(shape, dtype_).pitch()),
        first_column_(layout.columns.first(thread.number)),
        first_(tile.start + (layout.rows.first(thread.number) * pitch_) + first_column_) {}

  Values run() const {
    Integer skews = first_.like(0);
    Integer is_whole(*builder_, builder_->constant(boolean, 1));
    for (std::size_t r = 0; r < layout_->rows.size(); ++r) {
      skews = skews | of(tile_->skews, r);
      const Integer end = of(tile_->ends, r);
      is_whole = is_whole & (of(tile_->firsts, r) <= 0) & (end.like(shape_.columns) <= end);
    }
    const bool has_no_skew = std::ranges::all_of(
        tile_->skews.values, [&](ValueId skew) { return builder_->target().equals(skew, 0); });
    const Values found = branch(
        has_no_skew ? is_whole.like(1) : (skews % length_).equals(0), [&] { return read(true); },
        [&] { return read(false); });
    return unpacked(builder_->if_else(
        is_whole.id(), [&] { return Values(found); }, [&] { return masked(found); }));
  }

 private:
  Integer of(const Fragment& column, std::size_t row) const {
    return {*builder_, column.at(row, 0)};
  }
  bool in_words() const { return length_ * bytes_of(dtype_) >= 4; }
  Values packed(const Values& elements) const {
    return in_words() ? pack_words(*builder_, elements) : elements;
  }
  Values unpacked(const Values& units) const {
    return in_words() ? unpack_words(*builder_, units, dtype_) : units;
  }

  Values words_at(Integer index) const {
    return builder_->load(tile_->array, index.id(), length_ * bytes_of(dtype_) / 4,
                          {.in_words = true});
  }

  Values read_run(Integer row, Integer skew, unsigned offset, bool is_aligned) const {
    if (is_aligned)
      return in_words() ? words_at(row + skew + offset)
                        : load_run(tile_->array, row + skew + offset, length_);
    if (length_ == chunk_of(dtype_))
      return realign(words_at(row + offset), words_at(row + (offset + length_)), skew, dtype_);
    Values elements;
    for (unsigned k = 0; k < length_; ++k)
      elements.push_back(builder_->load(tile_->array, (row + skew + (offset + k)).id()));
    return packed(elements);
  }

  Values read(bool is_aligned) const {
    Values units;
    for (std::size_t r = 0; r < layout_->rows.size(); ++r) {
      const Integer row = first_ + (std::uint64_t{layout_->rows.offsets[r]} * pitch_);
      for (std::size_t c = 0; c < layout_->columns.size(); c += length_) {
        const Values run =
            read_run(row, of(tile_->skews, r), layout_->columns.offsets[c], is_aligned);
        units.insert(units.end(), run.begin(), run.end());
      }
    }
    return units;
  }

  Values masked(const Values& units) const {
    Values elements = unpacked(units);
    const std::size_t width = layout_->columns.size();
    for (std::size_t k = 0; k < elements.size(); ++k) {
      const Integer column = (first_column_ + layout_->columns.offsets[k % width]).to(i32);
      const Integer inside =
          (of(tile_->firsts, k / width) <= column) & (column < of(tile_->ends, k / width));
      elements[k] = builder_->apply(Opcode::select, {inside.id(), elements[k], tile_->other});
    }
    return packed(elements);
  }

  Builder* builder_;
  const PaddedTile* tile_;
  Shape shape_;
  const Layout* layout_;
  DType dtype_;
  unsigned length_;
  unsigned pitch_;
  Integer first_column_;
  Integer first_;
};

}  // namespace

// An odd number of chunks spreads a column over the banks.
PaddedRows::PaddedRows(Shape shape, DType dtype)
    : rows_(shape.rows),
      chunks_(((shape.columns + chunk_of(dtype) - 2) / chunk_of(dtype)) + 1),
      pitch_((chunks_ | 1) * chunk_of(dtype)) {}

Fragment read_padded(const Thread& thread, const PaddedTile& tile, Shape shape,
                     const Layout& layout) {
  return {shape, layout, PaddedReader(thread, tile, shape, layout).run()};
}

}  // namespace iron::passes::tiles
