#include "compiler/targets/cuda/tile/assume_alignment.h"

#include <algorithm>
#include <bit>
#include <set>

#include "abi/tensor_map.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/specialize/divisibility.h"
#include "compiler/targets/cuda/tile/ring_plan.h"
#include "compiler/tile/memory/tma.h"
#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

Shape shape_moved_by(const Function& function, const Op& access) {
  if (!access.results.empty()) return function.shape(access.result());
  return function.shape(has_window(access.code) ? access.operands[Window::operands]
                                                : access.operands.back());
}

// A store takes a map for each width of its pieces.
bool has_maps_for_all(const Function& function) {
  std::set<std::pair<Values, Shape>> views;
  std::size_t maps = 0;
  walk(function.body, [&](const Op& op) {
    if (!has_window(op.code)) return;
    const Window window(op.operands);
    const Shape shape = shape_moved_by(function, op);
    const Values view{window.array, window.rows, window.columns, window.row_stride,
                      static_cast<ValueId>(op.code)};
    if (shape.rows % 8 == 0 && views.emplace(view, shape).second)
      maps += op.results.empty() && !std::has_single_bit(shape.columns) ? 3 : 2 - op.results.size();
  });
  return maps <= abi::max_tensor_maps;
}

class AlignmentMarker {
 public:
  AlignmentMarker(const Function& function, const Machine& machine, Assumer& assumer)
      : function_(&function),
        definitions_(find_definitions(function)),
        host_(assumer, function),
        divisibility_(host_),
        uses_tma_(machine.is_hopper() && producer_obstacle(function, machine).empty() &&
                  has_maps_for_all(function)) {}

  void mark(Block& block) {
    for (Op& op : block.ops) {
      for (Block& inner : op.blocks) mark(inner);
      const bool has_rows = op.code == Opcode::gather_rows || op.code == Opcode::scatter_rows;
      if ((!has_rows && !has_window(op.code)) || !function_->is_parameter(op.array())) continue;
      const Span operands = op.operands;
      has_rows ? void(mark_rows(op, operands.subspan(1, 1), operands.subspan(2, 2), chunk_bits(op)))
               : mark_window(op);
    }
  }

 private:
  using Span = std::span<const ValueId>;

  unsigned chunk_bits(const Op& op) const {
    return static_cast<unsigned>(std::countr_zero(chunk_of(function_->dtype(op.array()))));
  }

  bool assume_all(Span values, unsigned bits) {
    return std::ranges::all_of(
               values, [&](ValueId v) { return divisibility_.zero_bits(v, bits) == bits; }) &&
           std::ranges::all_of(values, [&](ValueId v) { return divisibility_.assume(v, bits); });
  }

  bool mark_rows(Op& op, Span starts, Span edges, unsigned bits) {
    const std::uint64_t bytes = size_of(function_->dtype(op.array())) << bits;
    const Integer is_aligned = (host_(op.array()) & (bytes - 1)).equals(0);
    if (!host_.assumer().range(is_aligned).is_true() || !assume_all(starts, bits) ||
        !host_.assumer().assume(is_aligned))
      return false;
    op.attributes.alignment = static_cast<std::uint8_t>(1U << bits);
    op.attributes.has_aligned_edges = assume_all(edges, bits);
    return true;
  }

  void mark_window(Op& op) {
    const Window window(op.operands);
    if (!function_->equals(window.column_stride, 1)) return;
    op.attributes.starts_inside = host_.assumer().assume(host_(window.column) <= max_view_size);
    const Shape shape = shape_moved_by(*function_, op);
    const bool has_stride = shape.rows > 1 || !function_->equals(window.row, 0);
    const ValueId stride = has_stride ? window.row_stride : window.offset;

    // Narrower copies are the only ones just where the stride is sure to rule the wide ones out.
    unsigned bits = chunk_bits(op);
    if (shape.rows > 1 && host_.is_from_scalars(stride))
      bits = divisibility_.zero_bits(stride, bits);
    const bool is_skewed = bits < chunk_bits(op);
    if (is_skewed && !host_.assumer().assume(!(host_(stride) & (1U << bits)).equals(0))) return;
    if (!mark_rows(op, Values{stride, window.offset, window.column}, Values{window.columns}, bits))
      return;
    op.attributes.suits_tma = uses_tma_ && !is_skewed && shape.rows % 8 == 0 && assume_tma(op);
  }

  // These are the tests of `shape_of` on the host, and of `TmaView` in the kernel.
  bool assume_tma(const Op& op) {
    const Window window(op.operands);
    const KnownSizes known = KnownSizes::of(*function_, definitions_, op);
    if (!known.row_stride) return false;
    const auto is_a_size = [&](ValueId size) { return host_(size) - 1 < max_view_size; };
    Integer suits = (!host_(op.array()).equals(0)) & is_a_size(window.row_stride) &
                    (host_(window.offset) <= std::uint64_t{max_view_size} << chunk_bits(op));
    if (known.rows) suits = suits & is_a_size(window.rows);
    if (known.columns) suits = suits & is_a_size(window.columns);
    if (op.results.empty()) {
      suits = suits & (host_(window.row) <= max_view_size - max_tile_elements) &
              (host_(window.column) <= max_view_size - max_tile_elements);
    }
    return host_.assumer().assume(suits);
  }

  const Function* function_;
  std::vector<const Op*> definitions_;
  HostValues host_;
  Divisibility divisibility_;
  bool uses_tma_;
};

}  // namespace

Function assume_alignment(const Function& function, const Machine& machine, Assumer* assumer) {
  Function marked = function;
  if (assumer != nullptr) AlignmentMarker(function, machine, *assumer).mark(marked.body);
  return marked;
}

}  // namespace iron::passes::tiles
