#include "compiler/tile/memory/tma_store.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/walk.h"
#include "compiler/tile/memory/words.h"
#include "support/numbers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

constexpr unsigned band_rows = 16;

// The part of a spread that varies within a warp, over `length` rows or columns.
Spread within_warp(const Spread& spread, unsigned length) {
  std::array<unsigned, thread_bits> weights{};
  std::copy_n(spread.weights.begin(), lane_bits, weights.begin());
  return Spread::covering(length, weights);
}

// The slots hold words, so that stores of any dtype can share them.
Staged as_words(ValueId array, Integer start, const SharedLayout& piece, const Machine& machine) {
  return {array, start, {{piece.shape().rows, piece.pitch_bytes() / 4}, u32, machine}};
}

// Returns four blocks of 8 x 8 of a fragment, from a place among its offsets, for `stmatrix`.
Values square_at(Builder& builder, const Fragment& fragment, std::size_t row, std::size_t column) {
  Values words;
  for (std::size_t block = 0; block < 4; ++block)
    words.push_back(word_at(builder, fragment, row + (block % 2), column + (block / 2 * 2)));
  return words;
}

// Writes a warp's piece, which starts at a place among a fragment's offsets.
void write_piece(const Thread& thread, const Staged& piece, const Fragment& fragment,
                 std::size_t row, std::size_t column) {
  Builder& builder = *thread.builder;
  const Integer lane = thread.number % simd_size;
  const auto pair_at = [&](std::size_t down, std::size_t across) {
    return pack_words(builder,
                      Values{fragment.at(row + down, across), fragment.at(row + down, across + 1)});
  };
  const bool is_narrow = bytes_of(builder.dtype(fragment.values[0])) == 2;
  for (unsigned offset = 0; offset < piece.staging.shape().columns;
       offset += 8, column += is_narrow ? 4 : 2) {
    for (unsigned down = 0; !is_narrow && down < 2; ++down) {
      builder.store(piece.array, piece.index(lane / 4, 8 * down, lane % 4 * 2, offset).id(),
                    pair_at(down, column), {.in_words = true});
    }
    if (!is_narrow) continue;
    Values operands{piece.array, piece.index(lane % 16, 0, lane / 16 * 4, offset).id()};
    std::ranges::copy(square_at(builder, fragment, row, column), std::back_inserter(operands));
    builder.instruction(Opcode::store_matrices, operands);
  }
}

// Does the same for a piece that is the transpose of that part of the fragment.
void write_transposed_piece(const Thread& thread, const Staged& piece, const Fragment& fragment,
                            std::size_t row, std::size_t column) {
  Builder& builder = *thread.builder;
  const Integer lane = thread.number % simd_size;
  for (unsigned offset = 0; offset < piece.staging.shape().rows; offset += 16, column += 4) {
    Values operands{piece.array,
                    piece.index((lane / 16 * 8) + (lane % 8), offset, lane / 8 % 2 * 4, 0).id()};
    std::ranges::copy(square_at(builder, fragment, row, column), std::back_inserter(operands));
    builder.instruction(Opcode::store_matrices, operands, {.transposes_left = true});
  }
}

}  // namespace

SharedLayout tma_store_piece(Shape shape, DType dtype, const Machine& machine) {
  const SharedLayout widest({band_rows, std::bit_floor(shape.columns)}, dtype, machine);
  return {{band_rows, widest.panel_columns()}, dtype, machine};
}

TmaStores::TmaStores(const Function& source, const Thread& thread) : thread_(thread) {
  walk(source.body, [&](const Op& op) {
    if (form_of(op.code) != Form::tile_store || op.attributes.slots == 0) return;
    const ValueId tile = op.operands[Window::operands];
    const SharedLayout piece =
        tma_store_piece(source.shape(tile), source.dtype(tile), thread.machine);
    slots_ = op.attributes.slots;
    slot_words_ = std::max(slot_words_, static_cast<unsigned>(piece.bytes() / 4));
    thread.builder->set_line(op.line);
  });
  if (slots_ == 0) return;
  array_ = thread.builder->alloc({u32, Space::shared}, std::uint64_t{thread.machine.threads} /
                                                           simd_size * slots_ * slot_words_);
}

// `stmatrix` transposes only 16-bit elements.
bool TmaStores::suits(const Layout& layout, DType dtype) const {
  return is_in_bands(layout) || (bytes_of(dtype) == 2 && is_in_bands(layout.transposed()));
}

bool TmaStores::is_in_bands(const Layout& layout) const {
  const auto& [rows, columns] = layout;
  if (within_warp(rows, band_rows) != Spread::covering(band_rows, {0, 0, 1, 2, 4}) ||
      within_warp(columns, 8) != Spread::covering(8, {2, 4}))
    return false;
  for (unsigned bit = lane_bits; 1U << bit < thread_.machine.threads; ++bit) {
    if (rows.weights.at(bit) < band_rows && columns.weights.at(bit) < 64) return false;
  }
  return true;
}

// The warp does what TMA cannot. The window's corner is the piece's.
void TmaStores::copy_piece(const Op& op, const Window& window, const SharedLayout& piece,
                           Integer start) const {
  Builder& builder = *thread_.builder;
  const auto of = [&](ValueId value) { return Integer(builder, value); };
  const unsigned panel = piece.panel_columns();
  const unsigned in_word = 4 / bytes_of(piece.dtype());
  const unsigned chunk = chunk_of(piece.dtype());
  const Integer lane = afresh(thread_.number) % simd_size;
  const auto write = [&](Integer place, const Values& words, unsigned length) {
    const Integer row = of(window.row) + (place / panel);
    const Integer column = of(window.column) + (place % panel);
    builder.when(((row < of(window.rows)) & (column < of(window.columns))).id(), [&] {
      const Integer index =
          of(window.offset) + (row.to(u64) * of(window.row_stride).to(u64)) + column.to(u64);
      if (length == chunk)
        return builder.store(window.array, index.id(), words, {.in_words = true});
      const Integer bits = of(words[0]) >> (place % in_word * 16);
      const ValueId element =
          builder.bit_cast(bits.to(unsigned_dtype(piece.dtype())).id(), piece.dtype());
      if (op.code == Opcode::tile_store) return builder.store(window.array, index.id(), {element});
      builder.apply(Opcode::atomic_add, {window.array, index.id(), element});
    });
  };
  // A lane takes runs of `length`, and waits for shared memory once for a batch of them.
  const auto copy_runs = [&](unsigned length, unsigned batch) {
    repeat(builder, piece.elements() / simd_size / length / batch, {},
           [&](Integer round, const Values& /*none*/) {
             const auto place_of = [&](unsigned k) {
               return ((((round * batch) + k) * simd_size) + lane) * length;
             };
             std::vector<Values> runs;
             for (unsigned k = 0; k < batch; ++k) {
               const Integer from =
                   as_words(array_, start, piece, thread_.machine)
                       .index(place_of(k) / panel, 0, place_of(k) % panel / in_word, 0);
               runs.push_back(length == chunk
                                  ? builder.load(array_, from.id(), chunk_words, {.in_words = true})
                                  : Values{builder.load(array_, from.id())});
             }
             for (unsigned k = 0; k < batch; ++k) write(place_of(k), runs[k], length);
             return Values();
           });
    return Values();
  };
  const Integer skews = skew_of(window.array, of(window.offset)) | of(window.row_stride).to(u32) |
                        of(window.column) | of(window.columns);
  const bool may_be_wide = op.code == Opcode::tile_store && op.attributes.alignment % chunk == 0;
  branch(
      may_be_wide ? (skews % chunk).equals(0) : of(builder.constant(boolean, 0)),
      [&] { return copy_runs(chunk, 1); }, [&] { return copy_runs(1, 4); });
  if (op.attributes.is_ordered) builder.instruction(Opcode::global_proxy_fence);
}

// An election among the same lanes always picks the same one, so that lane has issued every copy
// that a wait is for.
void TmaStores::store(const Op& op, const Window& window, KnownSizes known,
                      const Fragment& fragment) const {
  Builder& builder = *thread_.builder;
  const DType dtype = builder.dtype(window.array);
  const bool is_transposed = !is_in_bands(fragment.layout);
  const Fragment bands = is_transposed ? fragment.transposed() : fragment;
  const auto& [rows, columns] = bands.layout;
  const Integer first_thread = thread_.warp * simd_size;
  const Integer top = Integer(builder, window.row) + fragment.layout.rows.first(first_thread);
  const Integer left =
      Integer(builder, window.column) + fragment.layout.columns.first(first_thread);

  const Thread thread = afresh(thread_);
  unsigned turn = 0;
  for (std::size_t r = 0; r < rows.size(); r += 2) {
    for (std::size_t c = 0; c < columns.size(); ++turn) {
      const auto remaining = static_cast<unsigned>(4 * (columns.size() - c));
      const unsigned room = slot_words_ * 4 / bytes_of(dtype) / band_rows;
      const Shape band =
          tma_store_piece({band_rows, std::min(remaining, room)}, dtype, thread_.machine).shape();
      const SharedLayout piece(is_transposed ? band.transposed() : band, dtype, thread_.machine);
      const TmaView view(builder, window, known, piece.shape());
      const Integer start = ((thread_.warp * slots_) + (turn % slots_)) * slot_words_;
      builder.instruction(Opcode::tma_wait_reads, {},
                          {.pending = static_cast<std::uint8_t>(slots_ - 1)});
      builder.effect(Opcode::simd_barrier);
      (is_transposed ? write_transposed_piece : write_piece)(
          thread, as_words(array_, start, piece, thread_.machine), bands, r, c);
      builder.instruction(Opcode::proxy_fence);
      builder.effect(Opcode::simd_barrier);
      const Integer row = top + (is_transposed ? columns.offsets[c] : rows.offsets[r]);
      const Integer column = left + (is_transposed ? rows.offsets[r] : columns.offsets[c]);
      const auto by_tma = [&] {
        Values operands = view.operands(row, column);
        operands.insert(operands.end(), {array_, start.id()});
        builder.when(builder.instruction(Opcode::elect, {}, {}, 1, boolean)[0], [&] {
          builder.instruction(op.code == Opcode::tile_store ? Opcode::tma_store : Opcode::tma_add,
                              operands);
        });
        return Values();
      };
      branch(view.can_store(row, column, piece.shape()), by_tma, [&] {
        Window moved = window;
        moved.row = row.id();
        moved.column = column.id();
        copy_piece(op, moved, piece, start);
        return Values();
      });
      builder.instruction(Opcode::tma_commit);
      c += band.columns / 4;
    }
  }
  // Empty batches let the next store start from the first slot.
  for (; turn % slots_ != 0; ++turn) builder.instruction(Opcode::tma_commit);
}

}  // namespace iron::passes::tiles
