#include "compiler/triton/regions.h"

#include <algorithm>

#include "compiler/ir/tiles.h"
#include "compiler/triton/merge.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

constexpr std::size_t max_blocks = 2000;

// Each block is imported once, inside the one that dominates it, and runs if a branch has set its
// flag. Its arguments, and the region's results, pass through variables.
class Structurer {
 public:
  Structurer(Importer& in, const Operation& owner, const Region& region)
      : in_(&in), owner_(&owner), region_(&region), nodes_(region.size()) {
    if (region.size() > max_blocks)
      throw owner.error(formatted("has more than {} blocks", max_blocks));
    for (std::size_t k = 0; k < region.size(); ++k) places_.emplace(region[k].label, k);
    visit(0);
    std::ranges::reverse(order_);
    for (const std::size_t block : order_) dominate_from(block);
    for (const std::size_t block : std::span(order_).subspan(1))
      nodes_[nodes_[block].dominator].dominated.push_back(block);
  }

  std::vector<Value> run() {
    const auto returns = std::ranges::find_if(*region_, [](const Block& block) {
      return !block.operations.empty() && block.operations.back().name.ends_with(".return");
    });
    if (returns != region_->end()) declare(exit_, owner_, returns->operations.back().types);
    import(0);
    return received(exit_);
  }

 private:
  enum class State : std::uint8_t { unseen, open, done };

  struct Node {
    State state = State::unseen;
    std::size_t dominator = 0;
    std::size_t depth = 0;  // Among the dominators. Only the entry's stays 0.
    std::vector<std::size_t> dominated;
    ValueId is_reached = 0;
    Values variables;
    std::optional<Merge> merge;
  };

  std::span<const Successor> successors_of(std::size_t block) const {
    const std::vector<Operation>& ops = (*region_)[block].operations;
    return ops.empty() ? std::span<const Successor>() : ops.back().successors;
  }

  std::size_t place_of(const Successor& successor) const {
    const auto found = places_.find(successor.label);
    if (found == places_.end()) throw owner_->error(formatted("has no block ^{}", successor.label));
    return found->second;
  }

  void visit(std::size_t block) {
    if (nodes_[block].state == State::open)
      throw owner_->error("has blocks that branch in a cycle");
    if (nodes_[block].state == State::done) return;
    nodes_[block].state = State::open;
    for (const Successor& successor : successors_of(block)) visit(place_of(successor));
    nodes_[block].state = State::done;
    order_.push_back(block);
  }

  void dominate_from(std::size_t block) {
    for (const Successor& successor : successors_of(block)) {
      Node& node = nodes_[place_of(successor)];
      std::size_t a = block;
      for (std::size_t b = node.depth == 0 ? block : node.dominator; a != b;) {
        std::size_t& deeper = nodes_[a].depth > nodes_[b].depth ? a : b;
        deeper = nodes_[deeper].dominator;
      }
      node.dominator = a;
      node.depth = nodes_[a].depth + 1;
    }
  }

  void declare(Node& node, const void* site, const std::vector<Type>& types) {
    const auto add = [&](DType dtype, const Sides& sides) {
      const ValueId zeros =
          ir::broadcast(*in_, in_->constant(dtype, 0), shape_of(sides, in_->line()));
      node.variables.push_back(in_->variable(zeros));
    };
    for (const Type& type : types) {
      if (type.is_pointer) add(i64, {});
      if (!type.is_pointer || !type.sides.empty())
        add(type.is_pointer ? i64 : type.dtype, type.sides);
    }
    node.is_reached = in_->variable(in_->constant(boolean, 0));
    node.merge.emplace(*in_, *owner_, site, true);
  }

  void send(Node& node, const Operation& op, const std::vector<std::string>& names) {
    if (!node.merge) throw op.error("cannot end this block");
    std::vector<Value> values;
    values.reserve(names.size());
    for (const std::string& name : names) values.push_back(in_->named(op, name));
    const Values ids = node.merge->flatten(values);
    const auto suits = [&](ValueId id, ValueId variable) {
      return in_->dtype(id) == in_->dtype(variable) &&
             in_->target().shape(id) == in_->target().shape(variable);
    };
    if (!std::ranges::equal(ids, node.variables, suits))
      throw op.error("passes values of the wrong types");
    for (std::size_t k = 0; k < ids.size(); ++k) in_->write(node.variables[k], ids[k]);
    in_->write(node.is_reached, in_->constant(boolean, 1));
  }

  std::vector<Value> received(const Node& node) {
    Values ids;
    for (const ValueId variable : node.variables) ids.push_back(in_->read(variable));
    return node.merge ? node.merge->rebuild(ids) : std::vector<Value>();
  }

  void follow(const Operation& last) {
    const auto go = [&](std::size_t k) {
      send(nodes_[place_of(last.successors[k])], last, last.successors[k].operands);
      return Values();
    };
    if (last.successors.empty()) return send(exit_, last, last.operands);
    if (last.successors.size() == 1) return void(go(0));
    in_->if_else(in_->condition(last), [&] { return go(0); }, [&] { return go(1); });
  }

  void import(std::size_t block) {
    for (const std::size_t inner : nodes_[block].dominated)
      declare(nodes_[inner], &(*region_)[inner], (*region_)[inner].types);
    const Operation* last = in_->import_block((*region_)[block]);
    if (last == nullptr) throw owner_->error("has a block with no end");
    follow(*last);
    for (const std::size_t inner : nodes_[block].dominated) {
      in_->when(in_->read(nodes_[inner].is_reached), [&] {
        in_->define(*owner_, (*region_)[inner].arguments, received(nodes_[inner]));
        import(inner);
      });
    }
  }

  Importer* in_;
  const Operation* owner_;
  const Region* region_;
  std::map<std::string_view, std::size_t> places_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> order_;  // Each block follows those that branch to it.
  Node exit_;
};

}  // namespace

std::vector<Value> import_region(Importer& in, const Operation& owner, const Region& region,
                                 const std::vector<Value>& arguments) {
  in.define(owner, region.front().arguments, arguments);
  if (region.size() > 1) return Structurer(in, owner, region).run();
  const Operation* last = in.import_block(region.front());
  return last == nullptr ? std::vector<Value>() : in.operands(*last);
}

}  // namespace iron::triton
