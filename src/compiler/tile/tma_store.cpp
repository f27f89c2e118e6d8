#include "compiler/tile/tma_store.h"

#include <algorithm>
#include <numeric>

#include "compiler/tile/engine.h"
#include "support/text.h"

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

// Writes a warp's piece of 16-bit floats, which starts at a place among a fragment's offsets.
void write_pairs(const Thread& thread, const Staged& piece, const Fragment& fragment,
                 std::size_t row, std::size_t column) {
  Builder& builder = *thread.builder;
  const Integer lane = thread.number % simd_size;
  for (unsigned offset = 0; offset < piece.staging.shape().columns; offset += 16, column += 4) {
    const Integer index = piece.index(lane % 16, 0, lane / 16 * 8, offset);
    Values operands{piece.array, index.id()};
    for (std::size_t block = 0; block < 4; ++block)
      operands.push_back(pack_pair(builder, fragment, row + (block % 2), column + (block / 2 * 2)));
    builder.intrinsic("store_matrices", operands);
  }
}

}  // namespace

SharedLayout bulk_store_piece(Shape shape, DType dtype, const Machine& machine) {
  return {{band_rows, SharedLayout(shape, dtype, machine).panel_columns()}, dtype, machine};
}

bool suits_bulk_store(const Fragment& fragment, const Machine& machine) {
  const auto& [rows, columns] = fragment.layout;
  if (within_warp(rows, band_rows) != Spread::covering(band_rows, {0, 0, 1, 2, 4}) ||
      within_warp(columns, 8) != Spread::covering(8, {2, 4}))
    return false;
  for (unsigned bit = lane_bits; 1U << bit < machine.threads; ++bit) {
    if (rows.weights.at(bit) < band_rows && columns.weights.at(bit) < 64) return false;
  }
  return true;
}

void bulk_store(const Thread& thread, const Window& window, const Fragment& fragment,
                unsigned slots) {
  Builder& builder = *thread.builder;
  const auto& [rows, columns] = fragment.layout;
  const DType dtype = builder.dtype(window.array);
  const SharedLayout piece = bulk_store_piece(fragment.shape, dtype, thread.machine);
  const Layout in_piece{within_warp(rows, band_rows), within_warp(columns, piece.panel_columns())};
  // The slots take their turns in the same order for every tile.
  slots = std::gcd(slots, static_cast<unsigned>(fragment.layout.size() / in_piece.size()));

  const unsigned per_warp = slots * piece.elements();
  const ValueId array = builder.alloc({dtype, Space::shared},
                                      std::uint64_t{thread.machine.threads} / simd_size * per_warp);
  const ValueId map = builder.apply(
      Opcode::tensor_map,
      {window.array, window.rows, window.columns, window.row_stride,
       builder.constant(u32, band_rows), builder.constant(u32, piece.panel_columns())},
      u64);
  const Integer row = Integer(builder, window.row) + rows.first(thread.warp * simd_size);
  const Integer column = Integer(builder, window.column) + columns.first(thread.warp * simd_size);
  Thread lane = thread;
  lane.machine.threads = simd_size;

  unsigned turn = 0;
  for (std::size_t r = 0; r < rows.size(); r += in_piece.rows.size()) {
    for (std::size_t c = 0; c < columns.size(); c += in_piece.columns.size(), ++turn) {
      const Integer start =
          (thread.warp * per_warp) + (std::uint64_t{turn % slots} * piece.elements());
      builder.intrinsic(formatted("await_stores<{}>", slots - 1), {});
      if (size_of(dtype) == 2) {
        write_pairs(thread, {array, start, piece}, fragment, r, c);
      } else {
        Fragment part{piece.shape(), in_piece, {}};
        for (std::size_t i = 0; i < in_piece.size(); ++i)
          part.values.push_back(
              fragment.at(r + (i / in_piece.columns.size()), c + (i % in_piece.columns.size())));
        write_staged(lane, {array, start, piece}, part);
      }
      builder.append({.code = Opcode::intrinsic_store,
                      .operands = {window.array, window.offset, window.rows, window.columns,
                                   window.row_stride, (row + rows.offsets[r]).id(),
                                   (column + columns.offsets[c]).id(), map, array, start.id()},
                      .text = formatted("bulk_store<{}, {}>", band_rows, piece.panel_columns())});
    }
  }
}

}  // namespace iron::passes::tiles
