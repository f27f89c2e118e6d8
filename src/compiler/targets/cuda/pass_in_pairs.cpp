#include "compiler/targets/cuda/pass_in_pairs.h"

#include <algorithm>

#include "compiler/ir/rewriter.h"
#include "compiler/tile/memory/words.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;

// With fewer, the registers would not pay for the packing.
constexpr std::size_t least_paired_values = 4;

class PairPasser : public Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  void rewrite(const Op& op) override {
    const std::vector<bool> starts =
        op.blocks.empty() ? std::vector<bool>() : find_pairs(op.results);
    if (2 * static_cast<std::size_t>(std::ranges::count(starts, true)) < least_paired_values)
      return copy(op);
    const std::size_t controls = info(op.code).operands;
    Op passed{
        .code = op.code,
        .operands = packed(op.operands, is_loop(op.code) ? starts : std::vector<bool>(), controls),
        .attributes = op.attributes};
    for (const Block& block : op.blocks) {
      const std::size_t counters = op.code == Opcode::for_range ? 1 : 0;
      const Values arguments = declared(block.arguments, starts, counters);
      passed.blocks.push_back(build_block(arguments, [&](const Values& /*same*/) {
        unpack(block.arguments, arguments, starts, counters);
        rewrite_ops(block.ops);
        set_line(op.line);
        return packed(block.yields, starts, 0);
      }));
    }
    const Values results = passed.results = declared(op.results, starts, 0);
    append(std::move(passed));
    unpack(op.results, results, starts, 0);
  }

 private:
  // Returns, for each value, whether it is the first of a pair.
  std::vector<bool> find_pairs(const Values& values) const {
    std::vector<bool> starts(values.size());
    for (std::size_t k = 0; k + 1 < values.size(); ++k)
      starts[k] = (k == 0 || !starts[k - 1]) && is_half(source().dtype(values[k])) &&
                  source().dtype(values[k]) == source().dtype(values[k + 1]);
    return starts;
  }

  // Calls `visit` with each pair or lone value. Those that stand for results follow `skipped`
  // others.
  template <class Visit>
  static void each_unit(std::span<const ValueId> values, const std::vector<bool>& starts,
                        std::size_t skipped, const Visit& visit) {
    for (std::size_t k = 0; k < values.size();) {
      const std::size_t count =
          k >= skipped && k - skipped < starts.size() && starts[k - skipped] ? 2 : 1;
      visit(values.subspan(k, count));
      k += count;
    }
  }

  Values packed(const Values& values, const std::vector<bool>& starts, std::size_t skipped) {
    Values units;
    each_unit(values, starts, skipped, [&](std::span<const ValueId> unit) {
      units.push_back(unit.size() == 1 ? mapped(unit[0])
                                       : tiles::pack_words(*this, mapped(unit))[0]);
    });
    return units;
  }

  Values declared(const Values& values, const std::vector<bool>& starts, std::size_t skipped) {
    Values units;
    each_unit(values, starts, skipped, [&](std::span<const ValueId> unit) {
      units.push_back(new_value(unit.size() == 1 ? source().type(unit[0]) : Type{u32}));
    });
    return units;
  }

  void unpack(const Values& values, const Values& units, const std::vector<bool>& starts,
              std::size_t skipped) {
    auto next = units.begin();
    each_unit(values, starts, skipped, [&](std::span<const ValueId> unit) {
      const Values own{*next++};
      bind(unit, unit.size() == 1 ? own : tiles::unpack_words(*this, own, source().dtype(unit[0])));
    });
  }
};

}  // namespace

Function pass_in_pairs(const Function& function) { return PairPasser(function).run(); }

}  // namespace iron::passes
