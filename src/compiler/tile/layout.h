// Which thread of a GPU's group holds which elements of a tile.
#pragma once

#include <array>
#include <vector>

#include "compiler/scalar/integer.h"

namespace iron::passes::tiles {

inline constexpr unsigned lane_bits = 5;
inline constexpr unsigned thread_bits = 10;

/// A thread of an NVIDIA GPU has 255 registers.
inline constexpr std::size_t max_fragment_elements = 256;

/// Return the greatest power of two that divides a number
inline unsigned power_of_two_in(unsigned number) { return number & (~number + 1); }

/// Return what is left of a number without its factors of two
inline unsigned odd_part_of(unsigned number) { return number / power_of_two_in(number); }

/// What each bit of a thread's number adds to its first row, or to its first column
///
/// A group of 96 threads is 3 times 32. So a thread's number has five binary digits, and above them
/// a *top digit* that counts to 3. Its bits have the weights step, 2 * step, and so on.
using Weights = std::array<unsigned, thread_bits>;

/// Return the sum of the weights of the bits that a thread's number has
unsigned weighted_sum(const Weights& weights, unsigned thread);

/// Whether a group has a top digit, and that can cut a side into equal parts
inline bool top_digit_divides(unsigned threads, unsigned length) {
  return odd_part_of(threads) > 1 && length % odd_part_of(threads) == 0;
}

/// Let the top digit choose among equal parts of a side, if it divides that
Weights with_top_digit(Weights weights, unsigned threads, unsigned length);

/// The rows, or the columns, that each thread has: its own first one, plus each offset
///
/// The weights of binary digits are distinct powers of two that divide half of the side, and share
/// no bit with any offset. So those sums never carry. A top digit steps past all of them.
struct Spread {
  Weights weights = {};
  std::vector<unsigned> offsets = {0};

  /// Return the spread with these weights whose offsets cover the rest of `length`
  static Spread covering(unsigned length, const Weights& weights);

  Integer first(Integer thread) const;
  std::size_t size() const { return offsets.size(); }

  /// Return the most that come one after another, as a power of two up to `limit`
  unsigned run(unsigned limit) const;

  bool operator==(const Spread&) const = default;
};

/// A thread holds each of its columns in each of its rows. Threads that differ only in bits that
/// neither spread uses hold copies.
struct Layout {
  Spread rows;
  Spread columns;

  /// Return the layout that is best for memory: 16 bytes a thread, or as many as leave some for
  /// each, with neighbours side by side
  ///
  /// With `favours_rows`, warps take different rows before they share any.
  static Layout coalesced(ir::Shape shape, DType dtype, unsigned threads,
                          bool favours_rows = false);

  /// Do that with at most `widest` elements side by side in a thread
  static Layout in_runs(ir::Shape shape, unsigned widest, unsigned threads, bool favours_rows);

  std::size_t size() const { return rows.size() * columns.size(); }
  Layout transposed() const { return {columns, rows}; }

  /// Return the layout in which an operand of this shape broadcasts to this one in place
  Layout narrowed_to(ir::Shape shape) const;

  /// Return whether a thread is the first of those that hold the same elements
  Integer is_owner(Integer thread, unsigned threads) const;

  bool operator==(const Layout&) const = default;
};

/// Throw an `Error` if a thread cannot hold its part of a tile
void check_fragment_size(const Layout& layout, ir::Shape shape, unsigned threads, SourceLine line);

/// One thread's part of a tile, row by row
struct Fragment {
  ir::Shape shape;
  Layout layout;
  ir::Values values;

  /// Return an element by its place among the offsets, repeating a lone row or column
  ir::ValueId at(std::size_t row, std::size_t column) const;
  Fragment transposed() const;
};

}  // namespace iron::passes::tiles
