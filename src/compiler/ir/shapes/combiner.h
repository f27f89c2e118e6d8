// The author's function in a `tile_reduce` or a `tile_scan`.
//
// It is no block, but ordinary pure ops, which start from `combiner_input`s. The op takes N tiles
// and then the N values that those ops end in. So every pass on values works on a combiner too.
// `flatten` turns the values into tiles of one element, which no thread computes for itself.
#pragma once

#include <functional>

#include "compiler/ir/builder.h"

namespace iron::ir {

/// The most tiles that one combiner takes
inline constexpr std::size_t max_combined_tiles = 16;

inline bool has_combiner(Opcode code) {
  return code == Opcode::tile_reduce || code == Opcode::tile_scan;
}

/// Return the tiles that any reduction or scan takes
inline std::span<const ValueId> combined_tiles(const Op& op) {
  return std::span(op.operands).first(op.results.size());
}

/// Add the op that stands for the earlier or the later of two elements of tile number `tile`
ValueId combiner_input(Builder& builder, DType dtype, std::size_t tile, bool is_later,
                       Shape shape = {});

/// Add a `tile_reduce` or a `tile_scan`, whose results have this shape
Values combine_tiles(Builder& builder, Opcode code, const Values& tiles, const Values& combined,
                     Shape shape, Attributes attributes = {});

/// What a reduction or a scan of flat tiles does to two elements of each
class Combiner {
 public:
  /// Returns the value that stands for a plain one of the source, which the combiner captures
  using Capture = std::function<ValueId(ValueId)>;

  /// `op` may also be a `tile_sum`, `tile_max` or `tile_min`
  Combiner(const Function& source, const std::vector<const Op*>& definitions, const Op& op,
           Builder& builder, Capture capture);

  /// Add its ops to the builder
  Values operator()(const Values& earlier, const Values& later) const;

  /// Whether swapping its arguments is seen to change nothing
  bool commutes() const;

  bool takes_any_order() const { return op_->attributes.is_unordered || commutes(); }

 private:
  const Function* source_;
  const Op* op_;
  Builder* builder_;
  Capture capture_;
  std::vector<const Op*> body_;  // Each follows those that it uses.
};

}  // namespace iron::ir
