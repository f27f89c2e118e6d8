#include "compiler/tile/distribute.h"

#include "compiler/ir/rewriter.h"
#include "compiler/ir/tile_atomics.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/inline_ptx.h"
#include "compiler/tile/assign_layouts.h"
#include "compiler/tile/layouts/combine.h"
#include "compiler/tile/layouts/known_bits.h"
#include "compiler/tile/memory/transfers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;
using Span = std::span<const ValueId>;

class Distributor : public Rewriter, Distribution {
 public:
  Distributor(const Function& function, const Machine& machine)
      : Rewriter(function),
        layouts_(assign_layouts(function, machine)),
        definitions_(find_definitions(function)),
        uses_(count_uses(function)),
        thread_(this_thread(*this, machine)),
        converter_(thread_, function),
        known_bits_(*this),
        transfers_(function, *this, thread_) {}

  Function run() override {
    Function function = Rewriter::run();
    converter_.finish(function);
    return function;
  }

 protected:
  void rewrite(const Op& op) override {
    fetched_.clear();
    if (!op.blocks.empty()) return rewrite_structure(op);
    if (!works_on_tiles(source(), op)) return copy(op);
    if (op.code == Opcode::scatter) return scatter(op);
    if (op.code == Opcode::scatter_atomic) return scatter_atomically(op);
    if (op.code == Opcode::inline_ptx) return run_ptx(op);
    if (op.results.empty() && Transfers::takes(op)) return transfers_.perform(op);
    if (reduces_tile(op.code) || op.code == Opcode::tile_scan) return combine(op);
    if (layouts_.contains(op.result()))
      fragments_[op.result()] = compute(op, layouts_[op.result()]);
  }

 private:
  Layout coalesced(ValueId tile) const {
    return Layout::coalesced(source().shape(tile), source().dtype(tile), thread_.machine.threads);
  }

  Layout natural(ValueId tile) const override {
    return layouts_.contains(tile) ? layouts_.at(tile) : coalesced(tile);
  }

  ValueId plain(ValueId value) override { return mapped(value); }

  Fragment fetch(ValueId value, const Layout& whole) override {
    const Shape shape = source().shape(value);
    const Layout layout = whole.narrowed_to(shape);
    if (!source().is_tile(value)) return {shape, layout, {mapped(value)}};
    for (const auto& [known, fragment] : fetched_) {
      if (known == value && fragment.layout == layout) return fragment;
    }
    Fragment fragment = layouts_.contains(value) ? converter_.convert(fragments_.at(value), layout)
                                                 : compute(*definitions_[value], layout);
    fetched_.emplace_back(value, fragment);
    return fragment;
  }

  // Calls `make` with the operands of each element of a fragment, and collects what it returns.
  template <class Make>
  Values each_element(Span operands, const Layout& layout, const Make& make) {
    std::vector<Fragment> parts;
    for (const ValueId operand : operands) parts.push_back(fetch(operand, layout));
    Values results;
    for (std::size_t i = 0; i < layout.size(); ++i) {
      Values elements;
      for (const Fragment& part : parts)
        elements.push_back(part.at(i / layout.columns.size(), i % layout.columns.size()));
      results.push_back(make(elements));
    }
    return results;
  }

  Fragment compute(const Op& op, const Layout& layout) {
    const Shape shape = source().shape(op.result());
    const DType result = source().dtype(op.result());
    if (Transfers::takes(op)) return converter_.convert(transfers_.compute(op, layout), layout);
    switch (op.code) {
      case Opcode::tile_index:
        return {shape, layout,
                known_bits_.indices(shape.rows > 1 ? layout.rows : layout.columns, thread_.number)};
      case Opcode::transpose: return fetch(op.operands[0], layout.transposed()).transposed();
      case Opcode::rearrange:
        return converter_.rearrange(fetch(op.operands[0], natural(op.operands[0])),
                                    IndexMap::of(source(), op), shape, layout);
      case Opcode::gather: return {shape, layout, gather(op, layout)};
      default: break;
    }
    Fragment fragment{shape, layout, {}};
    fragment.values = each_element(op.operands, layout, [&](const Values& operands) {
      return op.code == Opcode::broadcast
                 ? operands[0]
                 : known_bits_.apply(op.code, operands, result, op.attributes);
    });
    return fragment;
  }

  Values gather(const Op& op, const Layout& layout) {
    return each_element(Span(op.operands).subspan(1), layout, [&](const Values& operands) {
      return if_else(
          operands[1], [&] { return Values{load(mapped(op.array()), operands[0])}; },
          [&] { return Values{operands[2]}; })[0];
    });
  }

  void combine(const Op& op) {
    const Span operands = combined_tiles(op);
    const auto held =
        std::ranges::find_if(operands, [&](ValueId tile) { return layouts_.contains(tile); });
    const Layout layout = natural(held != operands.end() ? *held : operands[0]);
    Fragments tiles;
    for (const ValueId tile : operands) tiles.push_back(fetch(tile, layout));
    const Combiner combiner(source(), definitions_, op, *this,
                            [&](ValueId value) { return mapped(value); });
    tiles =
        op.code == Opcode::tile_scan
            ? scan_fragments(thread_, converter_, combiner, tiles, op.attributes)
            : reduce_fragments(thread_, converter_, combiner, tiles, source().shape(op.result()));
    for (std::size_t k = 0; k < tiles.size(); ++k) {
      const ValueId result = op.results[k];
      if (!source().is_tile(result))
        bind(result, tiles[k].values[0]);
      else if (uses_[result] > 0)
        fragments_[result] = converter_.convert(tiles[k], layouts_.at(result));
    }
  }

  void run_ptx(const Op& op) {
    const ValueId model = op.results.empty() ? op.operands[0] : op.result();
    const Layout layout = natural(model);
    const InlinePtx ptx = InlinePtx::of(op);
    std::vector<Values> by_element;
    each_element(op.operands, layout, [&](const Values& elements) {
      by_element.push_back(elements);
      return model;
    });
    std::vector<DType> dtypes;
    for (const ValueId result : op.results) dtypes.push_back(source().dtype(result));
    Fragments results(dtypes.size(), {source().shape(model), layout, {}});
    for (std::size_t first = 0; first < layout.size(); first += ptx.pack) {
      const std::size_t count = std::min(ptx.pack, layout.size() - first);
      std::vector<Values> operands(op.operands.size());
      for (const Values& elements : std::span(by_element).subspan(first, count)) {
        for (std::size_t k = 0; k < elements.size(); ++k) operands[k].push_back(elements[k]);
      }
      const std::vector<Values> made = ptx_on_elements(*this, ptx, operands, dtypes);
      for (std::size_t k = 0; k < made.size(); ++k)
        std::copy_n(made[k].begin(), count, std::back_inserter(results[k].values));
    }
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (uses_[op.results[k]] > 0)
        fragments_[op.results[k]] = converter_.convert(results[k], layouts_.at(op.results[k]));
    }
  }

  void scatter_atomically(const Op& op) {
    const Layout& layout = layouts_.at(op.result());
    const Integer is_owner = layout.is_owner(thread_.number, thread_.machine.threads);
    const Values old = each_element(Span(op.operands).subspan(1), layout, [&](Values operands) {
      operands.back() = (is_owner & Integer(*this, operands.back())).id();
      return atomic_on_element(*this, op, mapped(op.array()), operands);
    });
    const Fragment owned{source().shape(op.result()), layout, old};
    if (uses_[op.result()] > 0) fragments_[op.result()] = converter_.from_owners(owned);
  }

  void scatter(const Op& op) {
    const bool follows_values = source().shape(op.operands[2]) == source().shape(op.index());
    const Layout layout = natural(op.operands[follows_values ? 2 : 1]);
    const Integer is_owner = layout.is_owner(thread_.number, thread_.machine.threads);
    each_element(Span(op.operands).subspan(1), layout, [&](const Values& operands) {
      when((is_owner & Integer(*this, operands[2])).id(),
           [&] { store(mapped(op.array()), operands[0], {operands[1]}); });
      return operands[1];
    });
  }

  // Returns values with each tile replaced by its elements, in the layout of its counterpart.
  Values flatten(Span values, Span counterparts) {
    Values flat;
    for (std::size_t i = 0; i < values.size(); ++i) {
      fetched_.clear();
      const Layout layout = source().is_tile(values[i]) ? layouts_[counterparts[i]] : Layout();
      std::ranges::copy(fetch(values[i], layout).values, std::back_inserter(flat));
    }
    return flat;
  }

  Values declare(Span values) {
    Values flat;
    for (const ValueId value : values) {
      const std::size_t elements = source().is_tile(value) ? layouts_[value].size() : 1;
      for (std::size_t k = 0; k < elements; ++k) flat.push_back(new_value({source().dtype(value)}));
    }
    return flat;
  }

  void unflatten(Span values, const Values& flat) {
    auto next = flat.begin();
    for (const ValueId value : values) {
      if (!source().is_tile(value)) {
        bind(value, *next++);
        continue;
      }
      Fragment& fragment = fragments_[value] = {source().shape(value), layouts_[value], {}};
      while (fragment.values.size() < fragment.layout.size()) fragment.values.push_back(*next++);
    }
  }

  void rewrite_structure(const Op& op) {
    const bool loops = is_loop(op.code);
    for (std::size_t i = 0; loops && i < op.results.size(); ++i) {
      if (source().is_tile(op.results[i])) layouts_[op.results[i]] = layouts_[op.carried()[i]];
    }
    Values counterparts = op.operands;
    if (loops) std::ranges::copy(op.results, counterparts.end() - std::ssize(op.results));
    Op flat{.code = op.code,
            .operands = flatten(op.operands, counterparts),
            .attributes = op.attributes};
    for (const Block& block : op.blocks) {
      const Values arguments = declare(block.arguments);
      open_block(arguments);
      unflatten(block.arguments, arguments);
      rewrite_ops(block.ops);
      set_line(op.line);
      flat.blocks.push_back(close_block(flatten(block.yields, op.results)));
    }
    flat.results = declare(op.results);
    const Values results = flat.results;
    append(std::move(flat));
    unflatten(op.results, results);
  }

  std::unordered_map<ValueId, Layout> layouts_;
  std::vector<const Op*> definitions_;
  std::vector<unsigned> uses_;
  Thread thread_;
  LayoutConverter converter_;
  KnownBits known_bits_;
  Transfers transfers_;
  std::unordered_map<ValueId, Fragment> fragments_;
  std::vector<std::pair<ValueId, Fragment>> fetched_;  // By the op at hand.
};

}  // namespace

Function distribute(const Function& function, const Machine& machine) {
  return Distributor(function, machine).run();
}

}  // namespace iron::passes::tiles
