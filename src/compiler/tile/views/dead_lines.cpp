#include "compiler/tile/views/dead_lines.h"

#include <algorithm>

#include "compiler/ir/loop_scope.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Follows the lines through the tiles that are made from them.
class LineFollower {
 public:
  LineFollower(const Function& function, const AffineForms& forms, ValueId tile, const Wrap& wrap)
      : function_(&function), forms_(&forms), end_(wrap.end), axes_{{tile, wrap.axis}} {}

  bool stay_unseen() {
    for (std::size_t known = 0; !are_seen_ && std::exchange(known, axes_.size()) != axes_.size();)
      walk(function_->body,
           [&](const Op& op) { op.blocks.empty() ? visit(op) : visit_structure(op); });
    return !are_seen_;
  }

 private:
  void reach(ValueId tile, std::size_t axis) {
    const Shape shape = function_->shape(tile);
    are_seen_ = are_seen_ || (axis == 0 ? shape.rows : shape.columns) <= 1 ||
                axes_.try_emplace(tile, axis).first->second != axis;
  }

  bool is_masked(const Op& store, std::size_t axis) const {
    const Box box = forms_->box(store.operands.back());
    return box.wraps.empty() && std::ranges::count(box.ends.at(axis), end_) > 0;
  }

  void follow(const Op& op, std::size_t operand, std::size_t axis) {
    const bool keeps_lines =
        op.code == Opcode::dot
            ? operand == 2 || operand == axis
            : is_elementwise(op.code) || reduces_tile(op.code) || op.code == Opcode::broadcast;
    if (keeps_lines) {
      for (const ValueId result : op.results) reach(result, axis);
    } else if (op.code == Opcode::transpose) {
      reach(op.result(), 1 - axis);
    } else {
      const bool stores = op.code == Opcode::scatter || op.code == Opcode::scatter_atomic;
      are_seen_ = are_seen_ || !stores || operand != 2 || !is_masked(op, axis);
    }
  }

  void visit(const Op& op) {
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (axes_.contains(op.operands[k])) follow(op, k, axes_[op.operands[k]]);
    }
  }

  // From one round to the next, they are the same lines only if their end is.
  void visit_structure(const Op& op) {
    for (std::size_t k = 0; k < op.results.size(); ++k) {
      Values sources;
      for (const Block& block : op.blocks) sources.push_back(block.yields[k]);
      if (is_loop(op.code)) sources.push_back(op.initials()[k]);
      for (const ValueId source : sources) {
        if (!axes_.contains(source)) continue;
        reach(op.results[k], axes_[source]);
        if (!is_loop(op.code)) continue;
        reach(op.carried()[k], axes_[source]);
        const LoopScope scope(*function_, op);
        are_seen_ =
            are_seen_ || end_.terms_with([&](ValueId v) { return scope.is_invariant(v); }) != end_;
      }
    }
  }

  const Function* function_;
  const AffineForms* forms_;
  Polynomial end_;
  std::unordered_map<ValueId, std::size_t> axes_;
  bool are_seen_ = false;
};

}  // namespace

bool are_dead_lines(const Function& function, const AffineForms& forms, ValueId tile,
                    const Wrap& wrap) {
  return LineFollower(function, forms, tile, wrap).stay_unseen();
}

}  // namespace iron::passes::tiles
