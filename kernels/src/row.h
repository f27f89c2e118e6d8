// Passes by a team over a row of any length, reading it from device memory as seldom as they can.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "plan/runs.h"
#include "plan/team.h"

namespace iron::kernels {

/// How a team holds a row. A kernel takes all of it as one `Constant<u64>`.
///
/// The team goes along the row in rounds, in each of which a thread loads a batch of runs at once.
/// The first round stays in registers, the next few in shared memory, and the rest are read again.
struct RowLayout {
  std::uint16_t threads = 256;
  std::uint16_t batch = 2;
  std::uint8_t stashed_rounds = 0;
  bool wide = true;       ///< Runs are 16 bytes, and not single elements
  bool ragged = true;     ///< A row may start or end within a run
  bool overflows = true;  ///< There may be more than one round

  static RowLayout from(const Constant<u64>& constant) {
    return std::bit_cast<RowLayout>(constant.value_or(RowLayout().bits()));
  }
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }

  Team team() const { return Team(threads); }
  unsigned width(DType dtype) const { return wide ? widest_run(dtype) : 1; }

  /// Refuse a launch with other groups or rows than it was chosen for, as a C launcher could get
  void require_to_suit(DType dtype, const Value<u32>& n) const;
};

/// Choose the layout for a kernel that makes several passes over rows of `n` elements. A GPU's
/// thread gets `per_thread` runs, or more of a long row.
RowLayout choose_row_layout(const DeviceInfo& device, DType dtype, std::size_t n,
                            std::size_t per_thread = 2);

/// Return a layout for such rows with another size of team and of batch
RowLayout with_team(RowLayout layout, const DeviceInfo& device, DType dtype, std::size_t n,
                    std::size_t threads, std::size_t batch);

/// Choose it for one pass over at most `span` elements at a time, of rows of `n`
RowLayout choose_span_layout(const DeviceInfo& device, DType dtype, std::size_t n,
                             std::size_t span);

/// Return the most additions between an element and the total of a row, if a thread adds up each
/// batch by itself. That many roundings bound the error of the total.
std::size_t summation_depth(const RowLayout& layout, DType dtype, std::size_t n);

/// A run of a row. One that does not exist holds the row's padding.
struct Piece {
  Value<u32> column;
  Value<boolean> exists;
  Run<> values;
};
using Batch = std::vector<Piece>;

Value<f32> sum_of(const Batch& batch);

/// A tensor that holds a row, and where that starts if it is not laid out as the row's own
template <DType T>
struct RowIn {
  RowIn(const Array<T>& whole) : tensor(whole) {}
  RowIn(const Array<T>& whole, const Value<u32>& first) : tensor(whole), start(first) {}

  Array<T> tensor;
  std::optional<Value<u32>> start;
};

/// Return the distance between the rows of a plan's tensor, as its kernels will see them
inline std::size_t take_rows(Plan& plan, const char* name) {
  const Layout layout = plan.take_as_stored(name, has_even_rows);
  return layout.is_packed() ? layout.shape[-1] : layout.outer_stride(1).value_or(0);
}

template <DType T>
class Row {
 public:
  /// Take `length` elements from `start` on, of one tensor or of the sum of several, rounded to `T`
  Row(const RowLayout& layout, std::vector<RowIn<T>> terms, const Value<u32>& start,
      const Value<u32>& length, float padding = 0);

  /// Trace `body` for each of this thread's batches. Call it outside any traced block.
  ///
  /// The batch in registers comes last in the first pass and first in the others, so that what two
  /// passes compute from it alike is computed once.
  void pass(const std::function<void(const Batch&)>& body);

  /// Store a run in a piece's place
  void write(const RowIn<T>& row, const Piece& piece, const Run<>& values) const {
    write_run(at(row, piece.column), values);
  }

 private:
  Element<T> at(const RowIn<T>& row, const Value<u32>& column) const {
    return row.tensor[(row.start ? *row.start : start_) + column];
  }
  Value<u32> rounds() const;
  Value<u32> run_in(const Value<u32>& round, unsigned k) const;
  Piece piece_at(const Value<u32>& run) const;
  Value<u32> slot_of(const Value<u32>& round, unsigned k) const;
  Batch read(const Value<u32>& round, bool with_edges) const;
  void first_pass(const std::function<void(const Batch&)>& body);

  RowLayout layout_;
  unsigned width_;
  std::vector<RowIn<T>> terms_;
  float padding_;
  Value<u32> start_;
  Value<u32> length_;
  Value<u32> head_;  // The elements before the first aligned run.
  Value<u32> runs_;
  std::optional<Array<T>> stash_;
  Batch kept_;
};

}  // namespace iron::kernels
