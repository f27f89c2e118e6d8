#include "compiler/tile/assign_layouts.h"

#include <algorithm>

#include "compiler/ir/fixed_point.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "support/errors.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Layouts start at the dots, and flow to the tiles made from their results, and then to the tiles
// that those are made of. What is left starts again from the layout that is best for memory.
class Assigner {
 public:
  Assigner(const Function& function, const Machine& machine)
      : function_(&function),
        machine_(machine),
        products_(function, machine),
        forward_(function),
        backward_(function) {}

  std::unordered_map<ValueId, Layout> run() {
    walk(function_->body, [&](const Op& op) { visit(op); });
    flow(forward_);
    for (const auto& [tile, layout] : left_operands_) offer(tile, layout);
    std::ranges::stable_sort(tiles_, std::greater(),
                             [&](ValueId tile) { return function_->shape(tile).elements(); });
    settle();
    for (const ValueId tile : tiles_) {
      if (offer(tile, Layout::coalesced(function_->shape(tile), function_->dtype(tile),
                                        machine_.threads)))
        settle();
    }
    for (const ValueId tile : tiles_) check_size(tile);
    return std::move(layouts_);
  }

 private:
  bool needs_layout(ValueId value) const { return lines_.contains(value); }

  void add_tiles(std::span<const ValueId> values, SourceLine line) {
    for (const ValueId value : values) {
      if (function_->is_tile(value) && lines_.emplace(value, line).second) tiles_.push_back(value);
    }
  }

  void link(ValueId from, ValueId to, bool transposes = false) {
    const Shape source = transposes ? function_->shape(from).transposed() : function_->shape(from);
    if (function_->shape(to).broadcasts_to(source)) add_flow(forward_, from, to, transposes);
    if (source.broadcasts_to(function_->shape(to))) add_flow(backward_, to, from, transposes);
  }

  void add_flow(FixedPoint& rules, ValueId from, ValueId to, bool transposes) {
    rules.add(to, {&from, 1}, [=, this] {
      if (!layouts_.contains(from) || layouts_.contains(to)) return false;
      return offer(to, transposes ? layouts_[from].transposed() : layouts_[from]);
    });
  }

  void visit(const Op& op) {
    if (!op.blocks.empty()) return visit_structure(op);
    if (op.results.empty() || op.code == Opcode::tile_read) return;
    const bool is_computed = is_pure(op.code) && op.code != Opcode::dot && !reduces_tile(op.code);
    if (is_computed &&
        std::ranges::none_of(op.operands, [&](ValueId v) { return needs_layout(v); }))
      return;
    add_tiles(op.results, op.line);
    if (!needs_layout(op.result())) return;
    if (op.code == Opcode::dot) return visit_dot(op);
    for (const ValueId operand : op.operands) {
      if (needs_layout(operand)) link(operand, op.result(), op.code == Opcode::transpose);
    }
  }

  void visit_dot(const Op& dot) {
    const Product product = products_.describe(dot);
    const Engine& engine = engine_for(product);
    offer(dot.result(), engine.result_layout(product));
    link(dot.operands[2], dot.result());
    if (const auto held = engine.left_layout(product); held && needs_layout(dot.operands[0]))
      left_operands_.emplace_back(dot.operands[0], *held);
  }

  void visit_structure(const Op& op) {
    add_tiles(op.results, op.line);
    if (is_loop(op.code)) add_tiles(op.carried(), op.line);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      if (!function_->is_tile(op.results[i])) continue;
      for (const Block& block : op.blocks) link(block.yields[i], op.results[i]);
      if (!is_loop(op.code)) continue;
      link(op.results[i], op.carried()[i]);
      link(op.initials()[i], op.carried()[i]);
    }
  }

  bool offer(ValueId tile, const Layout& layout) {
    if (!needs_layout(tile) ||
        !layouts_.emplace(tile, layout.narrowed_to(function_->shape(tile))).second)
      return false;
    forward_.touch(tile);
    backward_.touch(tile);
    return true;
  }

  bool flow(FixedPoint& rules) const {
    const std::size_t known = layouts_.size();
    rules.solve();
    return layouts_.size() != known;
  }

  void settle() {
    flow(forward_);
    while (flow(backward_) && flow(forward_)) {
    }
  }

  void check_size(ValueId tile) const {
    const std::size_t elements = layouts_.at(tile).size();
    if (elements <= max_fragment_elements) return;
    throw error_at(
        lines_.at(tile),
        "a {} tile leaves {} elements with each of {} threads, and on a GPU the limit is {}: use more threads, or a smaller tile whose sides divide by a larger power of two",
        to_string(function_->shape(tile)), elements, machine_.threads, max_fragment_elements);
  }

  const Function* function_;
  Machine machine_;
  Products products_;
  Values tiles_;
  std::unordered_map<ValueId, SourceLine> lines_;
  std::unordered_map<ValueId, Layout> layouts_;
  std::vector<std::pair<ValueId, Layout>> left_operands_;
  FixedPoint forward_;
  FixedPoint backward_;
};

}  // namespace

std::unordered_map<ValueId, Layout> assign_layouts(const Function& function,
                                                   const Machine& machine) {
  return Assigner(function, machine).run();
}

}  // namespace iron::passes::tiles
