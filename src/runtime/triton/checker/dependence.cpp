#include "runtime/triton/checker/dependence.h"

namespace iron::device::triton_checker {
namespace {

// It does not follow values through tensors.
class Dependence {
 public:
  explicit Dependence(const ir::Function& function)
      : function_(&function), axes_(function.values.size()) {
    while (std::exchange(has_changed_, false)) visit(function.body, 0);
  }

  std::unordered_map<const ir::Op*, Axes> take() { return std::move(contested_); }

 private:
  Axes axes_of(std::span<const ir::ValueId> values) const {
    Axes all = 0;
    for (const ir::ValueId value : values) all |= axes_[value];
    return all;
  }

  void add(ir::ValueId value, Axes axes) {
    has_changed_ = has_changed_ || (axes & ~axes_[value]) != 0;
    axes_[value] |= axes;
  }

  void visit_structure(const ir::Op& op, Axes outer) {
    const Axes control = axes_of(op.controls());
    for (const ir::Block& block : op.blocks) {
      visit(block, outer | control);
      for (std::size_t k = 0; k < op.results.size(); ++k)
        add(op.results[k], axes_[block.yields[k]] | control);
    }
    if (!ir::is_loop(op.code)) return;
    if (op.code == ir::Opcode::for_range) add(op.blocks.front().arguments[0], control);
    for (std::size_t k = 0; k < op.results.size(); ++k) {
      add(op.results[k], axes_[op.initials()[k]]);
      add(op.carried()[k], axes_[op.results[k]]);
    }
  }

  void visit(const ir::Block& block, Axes control) {
    for (const ir::Op& op : block.ops) {
      if (!op.blocks.empty()) {
        visit_structure(op, control);
        continue;
      }
      const Axes own =
          op.code == ir::Opcode::group_id ? 1U << op.attributes.axis : axes_of(op.operands);
      for (const ir::ValueId result : op.results) add(result, own);
      if (!ir::writes_memory(op.code)) continue;
      if (function_->space(op.array()) != ir::Space::device) {
        add(op.array(), own | control);
      } else if (op.code == ir::Opcode::scatter) {
        contested_[&op] =
            axes_[op.operands[2]] & ~(axes_[op.index()] | axes_[op.operands[3]] | control);
      }
    }
  }

  const ir::Function* function_;
  std::vector<Axes> axes_;
  std::unordered_map<const ir::Op*, Axes> contested_;
  bool has_changed_ = true;
};

}  // namespace

std::unordered_map<const ir::Op*, Axes> find_contested_axes(const ir::Function& function) {
  return Dependence(function).take();
}

}  // namespace iron::device::triton_checker
