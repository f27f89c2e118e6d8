#include "compiler/tile/assign_layouts.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/ir/fixed_point.h"
#include "compiler/ir/shapes/combiner.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/tile/layouts/relabel.h"
#include "compiler/tile/memory/words.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Layouts start at the dots, and flow to the tiles made from their results, and then to the tiles
// that those are made of. What is left starts again from the layout that is best for memory: first
// the tiles that still have the shape that they were loaded in, and among those the largest.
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
    std::ranges::stable_sort(tiles_, std::greater(), [&](ValueId tile) {
      return std::pair(!rearranged_.contains(tile), function_->shape(tile).elements());
    });
    settle();
    for (const ValueId tile : tiles_) {
      const Shape shape = function_->shape(tile);
      const unsigned widest =
          lone_accesses_[shape] > 0 && machine_.is_cuda() ? 1 : chunk_of(function_->dtype(tile));
      if (offer(tile, Layout::in_runs(shape, widest, machine_.threads, favours_rows_))) settle();
    }
    follow_sole_uses();
    for (const ValueId tile : tiles_)
      check_fragment_size(layouts_.at(tile), function_->shape(tile), machine_.threads,
                          lines_.at(tile));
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

  // A rearrangement counts too, since few move elements along the first axis.
  bool works_along_rows(const Op& op) const {
    if (op.code == Opcode::tile_scan) return op.attributes.axis == 1;
    return op.code == Opcode::rearrange ||
           (reduces_tile(op.code) && function_->shape(op.result()).rows > 1);
  }

  // Accesses of one element are coalesced only if neighbouring threads have neighbouring elements.
  void count_access(const Op& op) {
    const Form form = form_of(op.code);
    if ((form != Form::tile_load && form != Form::tile_store) ||
        !function_->is_parameter(op.array()))
      return;
    Shape shape;
    for (const Values* values : {&op.operands, &op.results}) {
      for (const ValueId value : *values) shape = std::max(shape, function_->shape(value));
    }
    const bool is_lone = op.code == Opcode::gather || op.code == Opcode::scatter ||
                         op.code == Opcode::scatter_atomic;
    lone_accesses_[shape] += is_lone ? 1 : -1;
  }

  void visit(const Op& op) {
    if (!op.blocks.empty()) return visit_structure(op);
    count_access(op);
    if (op.results.empty() || op.code == Opcode::tile_read) return;
    const bool combines = reduces_tile(op.code) || op.code == Opcode::tile_scan;
    favours_rows_ = favours_rows_ || works_along_rows(op);
    const bool is_computed = is_pure(op.code) && op.code != Opcode::dot && !combines;
    if (is_computed &&
        std::ranges::none_of(op.operands, [&](ValueId v) { return needs_layout(v); }))
      return;
    add_tiles(op.results, op.line);
    if (op.code == Opcode::rearrange ||
        std::ranges::any_of(op.operands, [&](ValueId v) { return rearranged_.contains(v); }))
      rearranged_.insert(op.results.begin(), op.results.end());
    if (has_combiner(op.code)) return visit_combination(op);
    if (!needs_layout(op.result())) return;
    if (op.code == Opcode::rearrange) return visit_rearrangement(op);
    if (op.code == Opcode::dot) return visit_dot(op);
    for (const ValueId operand : op.operands) {
      if (!needs_layout(operand)) continue;
      for (const ValueId result : op.results) link(operand, result, op.code == Opcode::transpose);
    }
  }

  void visit_combination(const Op& op) {
    for (const ValueId tile : combined_tiles(op)) {
      if (!needs_layout(tile)) continue;
      for (const ValueId other : combined_tiles(op)) {
        if (other != tile && needs_layout(other)) add_flow(backward_, tile, other, false);
      }
      for (const ValueId result : op.results) {
        if (needs_layout(result)) link(tile, result);
      }
    }
  }

  void visit_rearrangement(const Op& op) {
    const auto add_rule = [&](FixedPoint& rules, ValueId from, ValueId to, auto relabel) {
      rules.add(to, {&from, 1}, [=, this, &op] {
        if (!layouts_.contains(from) || layouts_.contains(to)) return false;
        const auto layout =
            (Relabelling(*function_, op, machine_.threads).*relabel)(layouts_[from]);
        return layout && offer(to, *layout);
      });
    };
    add_rule(forward_, op.operands[0], op.result(), &Relabelling::of_result);
    add_rule(backward_, op.result(), op.operands[0], &Relabelling::of_source);
  }

  // A rearrangement can give any layout in one move, and so need not be followed by another.
  void follow_sole_uses() {
    if (rearranged_.empty()) return;
    const std::vector<const Op*> definitions = find_definitions(*function_);
    const std::vector<unsigned> uses = count_uses(*function_);
    walk(function_->body, [&](const Op& op) {
      if (!is_elementwise(op.code) || !needs_layout(op.result())) return;
      for (const ValueId tile : op.operands) {
        if (needs_layout(tile) && uses[tile] == 1 && definitions[tile] != nullptr &&
            definitions[tile]->code == Opcode::rearrange)
          layouts_[tile] = layouts_[op.result()].narrowed_to(function_->shape(tile));
      }
    });
  }

  void visit_dot(const Op& dot) {
    const Product product = products_.describe(dot);
    const Engine& engine = engine_for(product);
    offer(dot.result(), engine.result_layout(product));
    for (const ValueId operand : std::span(dot.operands).subspan(2)) link(operand, dot.result());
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

  const Function* function_;
  Machine machine_;
  Products products_;
  Values tiles_;
  std::unordered_map<ValueId, SourceLine> lines_;
  std::unordered_map<ValueId, Layout> layouts_;
  std::unordered_set<ValueId> rearranged_;  // Or made from a tile that was.
  std::vector<std::pair<ValueId, Layout>> left_operands_;
  std::map<Shape, int> lone_accesses_;  // Less the wide ones.
  bool favours_rows_ = false;
  FixedPoint forward_;
  FixedPoint backward_;
};

}  // namespace

std::unordered_map<ValueId, Layout> assign_layouts(const Function& function,
                                                   const Machine& machine) {
  return Assigner(function, machine).run();
}

}  // namespace iron::passes::tiles
