#include "compiler/targets/cpu/loop_fission.h"

#include <unordered_set>

#include "compiler/ir/cpu_lanes.h"
#include "compiler/ir/rewriter.h"
#include "compiler/ir/tiles.h"

namespace iron::passes {
namespace {

using namespace ir;

// Index arithmetic is recomputed in each block that needs it, up to this many ops. That is cheaper
// than keeping it for every thread, and leaves it visibly consecutive.
constexpr unsigned max_recomputed_ops = 24;

class Splitter : public Rewriter {
 public:
  explicit Splitter(const Function& function)
      : Rewriter(function),
        in_group_(group_uniformity(function)),
        definitions_(find_definitions(function)),
        recompute_cost_(function.values.size()),
        has_several_blocks_(has_synchronization(function.body)) {}

  Function run() override {
    split(source().body, {});
    return finish();
  }

 private:
  bool runs_once(const Op& op) const {
    if (works_on_tiles(source(), op)) return true;
    if (op.code == Opcode::alloc)
      return has_several_blocks_ || source().space(op.result()) == Space::shared;
    return (is_pure(op.code) || op.code == Opcode::load) && in_group_.is_uniform(op.result());
  }

  // Notes the cost of an op that is to be recomputed, and returns whether it is.
  bool defer(const Op& op) {
    const bool divides =
        (op.code == Opcode::div || op.code == Opcode::rem) && !source().is_constant(op.operands[1]);
    if (!is_pure(op.code) || divides || is_float(source().dtype(op.result()))) return false;
    unsigned cost = 1;
    for (const ValueId operand : op.operands) {
      if (!in_group_.is_uniform(operand) && recompute_cost_[operand] == 0) return false;
      cost += recompute_cost_[operand];
    }
    if (cost <= max_recomputed_ops) recompute_cost_[op.result()] = cost;
    return cost <= max_recomputed_ops;
  }

  void recompute(ValueId value, std::unordered_set<ValueId>& done) {
    if (recompute_cost_[value] == 0 || !done.insert(value).second) return;
    for (const ValueId operand : definitions_[value]->operands) recompute(operand, done);
    copy(*definitions_[value]);
  }

  // Ends a run of per-thread ops, and returns `wanted` as results of its block. It yields all that
  // it computes, and dead-code removal keeps what is used.
  Values flush(std::vector<const Op*>& pending, const Values& wanted) {
    if (pending.empty() && wanted.empty()) return {};
    Values computed;
    Values results = each_thread([&] {
      std::unordered_set<ValueId> recomputed;
      for (const Op* op : pending) {
        for (const ValueId value : captured_values(*op)) recompute(value, recomputed);
        copy(*op);
        if (op->code != Opcode::alloc)
          computed.insert(computed.end(), op->results.begin(), op->results.end());
      }
      for (const ValueId value : wanted) recompute(value, recomputed);
      Values yields = mapped(computed);
      for (const ValueId value : wanted) yields.push_back(mapped(value));
      return yields;
    });
    pending.clear();
    bind(computed, results);
    results.erase(results.begin(), results.begin() + std::ssize(computed));
    return results;
  }

  // Does as `flush`, but passes through the block only those values that exist nowhere else, and
  // if asked the uniform ones, so that every thread has a copy.
  Values flush_for(std::vector<const Op*>& pending, const Values& needed, bool per_thread = false) {
    const auto passes_through = [&](ValueId value) {
      return recompute_cost_[value] > 0 || (per_thread && in_group_.is_uniform(value));
    };
    Values wanted;
    std::ranges::copy_if(needed, std::back_inserter(wanted), passes_through);
    const Values passed = flush(pending, wanted);
    auto next = passed.begin();
    Values values;
    for (const ValueId value : needed)
      values.push_back(passes_through(value) ? *next++ : mapped(value));
    return values;
  }

  Values split(const Block& block, const Values& arguments) {
    bind(block.arguments, arguments);
    std::vector<const Op*> pending;
    for (const Op& op : block.ops) {
      if (!has_synchronization(op)) {
        if (runs_once(op)) {
          copy(op);
        } else if (!defer(op)) {
          pending.push_back(&op);
        }
      } else if (!op.blocks.empty()) {
        split_structure(op, flush_for(pending, op.operands));
      } else {
        const Values operands = flush_for(pending, op.operands, true);
        set_line(op.line);
        if (!op.results.empty()) bind(op.result(), apply(op.code, operands));
      }
    }
    return flush_for(pending, block.yields);
  }

  void split_structure(const Op& op, const Values& operands) {
    set_line(op.line);
    const Body body = [&](const Values& arguments) { return split(op.blocks[0], arguments); };
    if (op.code == Opcode::if_else) {
      bind(op.results,
           if_else(operands[0], [&] { return body({}); }, [&] { return split(op.blocks[1], {}); }));
    } else if (op.code == Opcode::for_range) {
      bind(op.results, for_range(operands[0], operands[1], operands[2],
                                 {operands.begin() + 3, operands.end()}, body));
    } else {
      bind(op.results, loop(operands, body));
    }
  }

  Uniformity in_group_;
  std::vector<const Op*> definitions_;
  std::vector<unsigned> recompute_cost_;  // Zero for a value that is not recomputed.
  bool has_several_blocks_;
};

}  // namespace

Function fission_at_barriers(const Function& function) { return Splitter(function).run(); }

}  // namespace iron::passes
