// Reading the operands of a `dot` from shared memory.
#pragma once

#include "compiler/tile/shared_layout.h"

namespace iron::passes::tiles {

/// A staged operand as lines that run along the depth: a left one's rows, or a right one's columns
class Lines {
 public:
  static Lines of_left(const Staged& operand) { return {operand, !operand.is_transposed}; }
  static Lines of_right(const Staged& operand) { return {operand, operand.is_transposed}; }

  ir::ValueId array() const { return operand_.array; }
  bool depth_is_consecutive() const { return depth_is_consecutive_; }

  /// As `Staged::index`
  Integer index(Integer line, unsigned line_offset, Integer depth, unsigned depth_offset) const;

  /// Return, for each of `count` steps in depth, the f32 or f64 in each of the thread's lines
  ///
  /// `count` is 1, 2 or 4, and divides the depth that it starts at.
  std::vector<ir::Values> read(const Thread& thread, const Spread& lines, Integer depth,
                               unsigned depth_offset, unsigned count) const;

 private:
  Lines(const Staged& operand, bool depth_is_consecutive)
      : operand_(operand), depth_is_consecutive_(depth_is_consecutive) {}

  Staged operand_;
  bool depth_is_consecutive_;
};

}  // namespace iron::passes::tiles
