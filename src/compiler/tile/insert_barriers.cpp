#include "compiler/tile/insert_barriers.h"

#include "compiler/ir/loop_scope.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

class Orderer : public Rewriter {
 public:
  explicit Orderer(const Function& function)
      : Rewriter(function),
        accesses_(count_accesses(function)),
        is_written_(function.values.size()) {
    walk(function.body, [&](const Op& op) {
      if (writes_memory(op.code)) is_written_[op.array()] = true;
    });
  }

 protected:
  void rewrite(const Op& op) override {
    const Form form = form_of(op.code);
    if (form != Form::tile_load && form != Form::tile_store) {
      if (is_loop(op.code)) loops_.push_back(&op);
      copy(op);
      if (is_loop(op.code)) loops_.pop_back();
      return;
    }
    // The order of additions shows only in their roundings.
    const bool commutes = op.code == Opcode::tile_atomic_add && source().fast_math;
    if ((!is_written_[op.array()] && !source().may_alias(op.array())) ||
        (accesses_[op.array()] == 1 && (commutes || rounds_are_apart(source(), op, loops_))))
      return copy(op);
    const auto& before = current_block().ops;
    if (before.empty() || before.back().code != Opcode::barrier) effect(Opcode::barrier);
    Op ordered = op;
    ordered.attributes.is_ordered = form == Form::tile_store;
    copy(ordered);
    effect(Opcode::barrier);
  }

 private:
  std::vector<unsigned> accesses_;
  std::vector<bool> is_written_;
  std::vector<const Op*> loops_;
};

}  // namespace

std::vector<unsigned> count_accesses(const Function& function) {
  const bool has_fence =
      any_op(function.body, [](const Op& op) { return op.code == Opcode::fence; });
  std::vector<unsigned> accesses(function.values.size(), has_fence ? 1 : 0);
  walk(function.body, [&](const Op& op) {
    if (reads_memory(op.code) || writes_memory(op.code))
      accesses[op.array()] += function.may_alias(op.array()) ? 2U : 1U;
  });
  return accesses;
}

bool rounds_are_apart(const Function& function, const Op& access,
                      std::span<const Op* const> loops) {
  if (loops.empty()) return true;
  if (!has_window(access.code) || loops.size() > 2) return false;
  const Window window(access.operands);
  const Shape shape =
      function.shape(access.results.empty() ? access.operands[Window::operands] : access.result());
  const LoopScope outer(function, *loops.front());
  const auto is_fixed = [&](ValueId value) { return outer.is_invariant(value); };
  const bool rows_overlap =
      window.row_stride != window.columns && (shape.rows > 1 || !is_fixed(window.row));
  if (rows_overlap || !function.equals(window.column_stride, 1) ||
      !std::ranges::all_of(std::span(access.operands).first(Window::first_corner), is_fixed))
    return false;
  return std::ranges::all_of(loops, [&](const Op* loop) {
    const LoopScope scope(function, *loop);
    const auto moves_past = [&](ValueId corner, unsigned side) {
      const auto forward = static_cast<std::uint32_t>(scope.advance_of(corner).value_or(0));
      const std::uint32_t advance = std::min(forward, 0 - forward);
      return advance >= side && advance <= max_tile_elements;
    };
    return moves_past(window.row, shape.rows) || moves_past(window.column, shape.columns);
  });
}

Function insert_barriers(const Function& function) { return Orderer(function).run(); }

}  // namespace iron::passes::tiles
