#include "compiler/targets/cpu/unswitch_guards.h"

#include <unordered_map>
#include <unordered_set>

#include "compiler/ir/cpu_lanes.h"
#include "compiler/ir/rewriter.h"
#include "compiler/scalar/simplifier.h"

namespace iron::passes {
namespace {

using namespace ir;

// A longer body takes too long to compile twice, and spends little of its time on guards.
constexpr std::size_t max_unswitched_ops = 512;

// No loop over threads is long enough for an index that steps by this to wrap twice.
constexpr std::uint64_t max_index_step = 1 << 12;

// How the values of one loop over threads change from a thread to the next.
class ThreadSteps {
 public:
  ThreadSteps(const Function& function, const Block& body, const Uniformity& uniformity,
              const std::vector<bool>& read_only)
      : function_(&function), uniformity_(&uniformity), read_only_(&read_only) {
    walk(body, [&](const Op& op) {
      if (op.code != Opcode::load && !is_pure(op.code))
        written_.insert(op.operands.begin(), op.operands.end());
    });
    for (const Op& op : body.ops) {
      const Step step = step_of(op);
      for (const ValueId result : op.results) own_.try_emplace(result, Own{&op, step});
    }
  }

  bool is_invariant(ValueId value) const { return step_of(value) == 0U; }
  bool rises(ValueId value) const { return step_of(value) > 0U; }

  /// Add the invariants and the comparisons whose conjunction is a condition, if it has no other
  /// terms
  bool split(ValueId condition, Values& terms) const {
    const auto own = own_.find(condition);
    if (!is_invariant(condition)) {
      if (own == own_.end()) return false;
      const Op& op = *own->second.op;
      if (op.code == Opcode::bit_and && terms.size() < max_unswitched_ops)
        return split(op.operands[0], terms) && split(op.operands[1], terms);
      if ((op.code != Opcode::lt && op.code != Opcode::le) ||
          !std::ranges::any_of(op.operands, [&](ValueId id) { return is_invariant(id); }) ||
          !std::ranges::any_of(op.operands, [&](ValueId id) { return rises(id); }))
        return false;
    }
    terms.push_back(condition);
    return true;
  }

  const Op& definition(ValueId value) const { return *own_.at(value).op; }

 private:
  using Step = std::optional<std::uint64_t>;
  struct Own {
    const Op* op;
    Step step;
  };

  Step step_of(ValueId value) const {
    if (const auto own = own_.find(value); own != own_.end()) return own->second.step;
    return uniformity_->is_uniform(value) ? Step(0) : Step();
  }

  Step step_of(const Op& op) const {
    if (op.code == Opcode::thread_index) return 1;
    if (op.code == Opcode::load) {
      const bool is_steady = function_->space(op.array()) == Space::shared
                                 ? !own_.contains(op.array()) && !written_.contains(op.array())
                                 : (*read_only_)[op.array()];
      return is_steady && is_invariant(op.index()) ? Step(0) : Step();
    }
    if (!is_pure(op.code) || !op.blocks.empty()) return {};
    if (std::ranges::all_of(op.operands, [&](ValueId id) { return is_invariant(id); })) return 0;
    const DType dtype = function_->dtype(op.result());
    const Step step = is_integer(dtype) && size_of(dtype) >= 4 ? step_of_index(op) : Step();
    return step > 0U && step <= max_index_step ? step : Step();
  }

  Step step_of_index(const Op& op) const {
    const ValueId first = op.operands.front();
    const ValueId last = op.operands.back();
    const Step a = step_of(first);
    const Step b = step_of(last);
    if (!a || !b) return {};
    if (op.code == Opcode::add || (op.code == Opcode::sub && b == 0U)) return *a + *b;
    if (op.code == Opcode::mul && function_->is_constant(last))
      return *a * std::min(function_->bits(last), max_index_step + 1);
    // Widening shows where an index has wrapped.
    const bool keeps_steps =
        op.code == Opcode::cast &&
        (size_of(function_->dtype(op.result())) <= size_of(function_->dtype(first)) ||
         definition(first).code == Opcode::thread_index);
    return keeps_steps ? a : Step();
  }

  const Function* function_;
  const Uniformity* uniformity_;
  const std::vector<bool>* read_only_;
  std::unordered_set<ValueId> written_;
  std::unordered_map<ValueId, Own> own_;
};

class GuardUnswitcher : public Rewriter {
 public:
  explicit GuardUnswitcher(const Function& function)
      : Rewriter(function),
        uniformity_(vector_uniformity(function)),
        read_only_(find_read_only_tensors(function)),
        simplifier_(*this) {}

 protected:
  void rewrite(const Op& op) override {
    if (op.code == Opcode::each_thread) return rewrite_threads(op);
    if (hoisted_.contains(&op)) return;
    if (passed_.contains(&op)) return bind(op.results, inline_block(op.blocks.front()));
    const bool was_in_loop = is_in_loop_;
    is_in_loop_ = is_in_loop_ || is_loop(op.code);
    copy(op);
    is_in_loop_ = was_in_loop;
  }

 private:
  using Ops = std::unordered_set<const Op*>;

  // Any other branch is no likelier to be taken than not.
  bool is_guard(const Op& op, const ThreadSteps& steps, Values& terms) const {
    if (op.code != Opcode::if_else || !op.blocks[1].ops.empty()) return false;
    const bool accesses = any_op(op, [&](const Op& inner) {
      return accesses_memory(inner.code) && source().space(inner.array()) == Space::device;
    });
    Values own;
    if (!accesses || steps.is_invariant(op.operands[0]) || !steps.split(op.operands[0], own))
      return false;
    terms.insert(terms.end(), own.begin(), own.end());
    return true;
  }

  void rewrite_threads(const Op& op) {
    const Block& body = op.blocks.front();
    if (op.attributes.is_rolled || count_ops(body) > max_unswitched_ops ||
        any_op(body, [](const Op& inner) { return is_loop(inner.code); }))
      return copy(op);
    const ThreadSteps steps(source(), body, uniformity_, read_only_);
    Ops guards;
    Values terms;
    for (const Op& inner : body.ops) {
      if (is_guard(inner, steps, terms)) guards.insert(&inner);
    }
    if (guards.size() < (is_in_loop_ ? 1U : 2U)) return copy(op);

    for (const Op& inner : body.ops) {
      if (inner.results.empty() || !steps.is_invariant(inner.results.front())) continue;
      copy(inner);
      hoisted_.insert(&inner);
    }
    const ValueId all_pass = test_of(op, steps, terms);
    const auto version = [&](const Ops& passed) {
      passed_ = passed;
      return inline_block(body);
    };
    const auto loop_over = [&](const Arm& arm) {
      Op loop{.code = op.code, .attributes = op.attributes};
      loop.blocks.push_back(build_block({}, [&](const Values& /*arguments*/) { return arm(); }));
      loop.results = new_values_like(loop.blocks.front().yields);
      bind(op.results, loop.results);
      append(std::move(loop));
      return Values();
    };
    const Arm unguarded = [&] { return version(guards); };
    const Arm guarded = [&] { return version({}); };
    // Results are arrays, which a branch round two loops would copy.
    op.results.empty()
        ? if_else(
              all_pass, [&] { return loop_over(unguarded); }, [&] { return loop_over(guarded); })
        : loop_over([&] { return if_else(all_pass, unguarded, guarded); });
  }

  // Returns the values that the rising indices have in one thread.
  std::unordered_map<ValueId, ValueId> indices_in(std::uint64_t thread, const Block& body,
                                                  const ThreadSteps& steps) {
    std::unordered_map<ValueId, ValueId> indices;
    for (const Op& op : body.ops) {
      if (op.results.empty() || !steps.rises(op.results.front())) continue;
      Values operands;
      for (const ValueId id : op.operands)
        operands.push_back(steps.rises(id) ? indices.at(id) : mapped(id));
      indices[op.result()] = op.code == Opcode::thread_index
                                 ? constant(u32, thread)
                                 : simplifier_.make(op.code, operands, source().dtype(op.result()));
    }
    return indices;
  }

  ValueId test_of(const Op& loop, const ThreadSteps& steps, const Values& terms) {
    const auto first = indices_in(0, loop.blocks.front(), steps);
    const auto last = indices_in(threads_of(source(), loop) - 1, loop.blocks.front(), steps);
    ValueId all = constant(boolean, 1);
    const auto require = [&](ValueId term) {
      all = simplifier_.make(Opcode::bit_and, {all, term});
    };
    for (const ValueId term : terms) {
      if (steps.is_invariant(term)) {
        require(mapped(term));
        continue;
      }
      const Op& comparison = steps.definition(term);
      const ValueId a = comparison.operands[0];
      const ValueId b = comparison.operands[1];
      const ValueId index = steps.rises(a) ? a : b;
      require(simplifier_.make(Opcode::le, {first.at(index), last.at(index)}, boolean));
      const Values hardest =
          index == a ? Values{last.at(a), mapped(b)} : Values{mapped(a), first.at(b)};
      require(simplifier_.make(comparison.code, hardest, boolean));
    }
    return all;
  }

  Uniformity uniformity_;
  std::vector<bool> read_only_;
  Simplifier simplifier_;
  Ops hoisted_;
  Ops passed_;
  bool is_in_loop_ = false;
};

}  // namespace

Function unswitch_guards(const Function& function) { return GuardUnswitcher(function).run(); }

}  // namespace iron::passes
