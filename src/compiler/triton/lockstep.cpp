#include "compiler/triton/lockstep.h"

#include <algorithm>

#include "compiler/triton/merge.h"
#include "compiler/triton/pointers.h"
#include "compiler/triton/signs.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

using Tensors = std::vector<Value>;

class Lockstep {
 public:
  Lockstep(Importer& in, const Operation& owner, Sides sides, const AssertionHandler& on_assertion)
      : in_(&in), owner_(&owner), sides_(std::move(sides)), on_assertion_(&on_assertion) {}

  Value repeated(ValueId plain) const { return in_->tensor(plain, sides_); }

  // A block runs after all that branch to it.
  Tensors run(const Operation& op, const Region& region, const Tensors& arguments,
              const Value& mask) {
    std::map<std::string_view, Arrivals> arrivals;
    for (const Block& block : region) {
      arrivals[block.label].block = &block;
      if (block.operations.empty()) continue;
      for (const Successor& next : block.operations.back().successors)
        ++arrivals[next.label].awaited;
    }
    const Arrivals entry{&region.front(), 0, arguments, mask};
    Arrivals exit;
    for (std::vector<const Arrivals*> ready{&entry}; !ready.empty();) {
      const Arrivals here = *ready.back();
      ready.pop_back();
      if (here.block == nullptr) throw op.error("branches to a block that it lacks");
      const Value active = here.mask.value_or(mask);
      in_->define(op, here.block->arguments, here.values);
      const Operation* last = run_block(*here.block, active);
      if (last == nullptr) return {};
      if (last->successors.empty()) arrive(exit, *last, last->operands, active);
      for (std::size_t k = 0; k < last->successors.size(); ++k) {
        Arrivals& next = arrivals[last->successors[k].label];
        const bool is_sure = last->successors.size() == 1;
        arrive(next, *last, last->successors[k].operands,
               is_sure ? active : narrowed(*last, active, operand(*last, 0), k == 0));
        if (--next.awaited == 0) ready.push_back(&next);
      }
    }
    if (std::ranges::any_of(arrivals, [](const auto& one) { return one.second.awaited != 0; }))
      throw op.error("has blocks that branch in a cycle");
    return exit.values;
  }

 private:
  struct Arrivals {
    const Block* block = nullptr;
    std::size_t awaited = 0;
    Tensors values = {};
    std::optional<Value> mask = {};
  };

  // What was defined outside is a scalar still.
  Value named(const Operation& op, const std::string& name) const {
    Value value = in_->named(op, name);
    if (value.sides.empty()) value.own = Sides(sides_.size(), 1);
    value.sides = sides_;
    return value;
  }

  Tensors named(const Operation& op, std::span<const std::string> names) const {
    Tensors values;
    for (const std::string& name : names) values.push_back(named(op, name));
    return values;
  }

  Value operand(const Operation& op, std::size_t place) const {
    if (place >= op.operands.size()) throw op.error("lacks an operand");
    return named(op, op.operands[place]);
  }

  Value apply(const Operation& op, Opcode code, const Tensors& operands) const {
    return in_->map(op, operands, [&](const Values& x) { return in_->apply(code, x); });
  }

  Value narrowed(const Operation& op, const Value& mask, const Value& condition, bool holds) const {
    return apply(op, Opcode::bit_and,
                 {mask, holds ? condition : apply(op, Opcode::bit_not, {condition})});
  }

  Tensors chosen(const Operation& op, const Value& condition, Tensors a, const Tensors& b) const {
    if (a.size() != b.size()) throw op.error("gets different counts of values");
    for (std::size_t k = 0; k < a.size(); ++k)
      a[k] = select_between(*in_, op, condition, a[k], b[k]);
    return a;
  }

  void arrive(Arrivals& at, const Operation& op, std::span<const std::string> names,
              const Value& mask) const {
    at.values = at.mask ? chosen(op, mask, named(op, names), at.values) : named(op, names);
    at.mask = at.mask ? apply(op, Opcode::bit_or, {*at.mask, mask}) : mask;
  }

  const Operation* run_block(const Block& block, const Value& mask) {
    return in_->import_block(block, [&](const Operation& op) {
      if (std::ranges::any_of(op.types, [](const Type& type) { return !type.sides.empty(); }))
        throw op.error(formatted("cannot take or make a tensor inside {}", owner_->name));
      if (op.name == "scf.if") return in_->define(op, run_branch(op, mask));
      if (op.name == "scf.for") return in_->define(op, run_range_loop(op, mask));
      if (op.name == "scf.while") return in_->define(op, run_while_loop(op, mask));
      if (op.name == "tt.call") return in_->define(op, run_call(op, mask));
      if (op.name == "tt.assert")
        return (*on_assertion_)(op, narrowed(op, mask, operand(op, 0), false));
      run_on_tensors(op, mask);
    });
  }

  // The op's own rule does the work, on a copy whose operands have names that TTIR cannot.
  void run_on_tensors(const Operation& op, const Value& mask) const {
    if (op.name == "tt.store" || op.name == "tt.print" || op.name.starts_with("tt.atomic") ||
        op.attribute("pure") == "false")
      throw op.error(formatted("is not supported inside {}, as it has an effect", owner_->name));
    Tensors operands = named(op, op.operands);
    if (op.name == "tt.load" && operands.size() == 1) operands.push_back(mask);
    if (op.name == "tt.load" && op.operands.size() > 1)
      operands[1] = narrowed(op, mask, operands[1], true);
    Operation widened = op;
    for (Type& type : widened.types) type.sides = sides_;
    widened.operands.clear();
    for (std::size_t k = 0; k < operands.size(); ++k)
      widened.operands.push_back(formatted(" {}", k));
    in_->define(op, widened.operands, operands);
    in_->import_operation(widened);
    in_->define(op, named(op, op.results));  // They must not refer to the copy.
  }

  Tensors run_call(const Operation& op, const Value& mask) {
    const Operation& callee = in_->module().callee(op);
    Tensors values = named(op, op.operands);
    in_->in_own_scope(op, [&] {
      in_->define(callee, callee.operands, values);
      values = run(callee, callee.region(0), {}, mask);
    });
    return values;
  }

  Tensors run_branch(const Operation& op, const Value& mask) {
    const Value condition = operand(op, 0);
    const Tensors taken = run(op, op.region(0), {}, narrowed(op, mask, condition, true));
    if (op.regions.size() < 2) return {};
    return chosen(op, condition, taken,
                  run(op, op.region(1), {}, narrowed(op, mask, condition, false)));
  }

  /// Takes a loop's variables and which elements are in it, and narrows those to the ones that go
  /// on
  using Round = std::function<Tensors(const Tensors& variables, Value& active)>;

  Tensors repeat(const Operation& op, Tensors variables, const Value& mask,
                 const Round& round) const {
    Merge merge(*in_, op, &op, true);
    variables.push_back(mask);
    variables = merge.rebuild(in_->loop(merge.flatten(variables), [&](const Values& carried) {
      Tensors current = merge.rebuild(carried);
      Value active = current.back();
      current.pop_back();
      Tensors next = round(current, active);
      next = chosen(op, active, next, current);
      next.push_back(active);
      Values yields = merge.flatten(next);
      yields.push_back(in_->holds_anywhere(active.id));
      return yields;
    }));
    variables.pop_back();
    return variables;
  }

  Tensors run_range_loop(const Operation& op, const Value& mask) {
    const Sign sign = op.has_word("unsigned") ? Sign::is_unsigned : Sign::is_signed;
    const Value end = operand(op, 1);
    const Value step = operand(op, 2);
    Tensors variables = named(op, op.operands);
    variables.erase(variables.begin() + 1, variables.begin() + 3);
    variables = repeat(op, variables, mask, [&](const Tensors& current, Value& active) {
      const Value is_before_end = in_->map(op, {current[0], end}, [&](const Values& x) {
        return in_->apply(Opcode::lt, {read_as(*in_, x[0], sign), read_as(*in_, x[1], sign)});
      });
      active = narrowed(op, active, is_before_end, true);
      in_->define(op, op.bound, current);
      Tensors next = run(op, op.region(0), {}, active);
      next.insert(next.begin(), apply(op, Opcode::add, {current[0], step}));
      return next;
    });
    return {variables.begin() + 1, variables.end()};
  }

  // The test has no effects, so running it again gives what each element left with.
  Tensors run_while_loop(const Operation& op, const Value& mask) {
    const auto test = [&](const Tensors& variables, Value& active) {
      in_->define(op, op.bound, variables);
      const Tensors passed = run(op, op.region(0), {}, active);
      if (passed.empty()) throw op.error("has no condition");
      active = narrowed(op, active, passed[0], true);
      return Tensors(passed.begin() + 1, passed.end());
    };
    const Tensors last =
        repeat(op, named(op, op.operands), mask, [&](const Tensors& current, Value& active) {
          const Tensors passed = test(current, active);
          return run(op, op.region(1), passed, active);
        });
    Value all = mask;
    return test(last, all);
  }

  Importer* in_;
  const Operation* owner_;
  Sides sides_;
  const AssertionHandler* on_assertion_;
};

}  // namespace

std::vector<Value> import_in_lockstep(Importer& in, const Operation& owner,
                                      const std::vector<Value>& arguments,
                                      const AssertionHandler& on_assertion) {
  if (arguments.empty()) throw owner.error("lacks an operand");
  Lockstep lockstep(in, owner, arguments[0].sides, on_assertion);
  std::vector<Value> results =
      lockstep.run(owner, owner.region(0), arguments, lockstep.repeated(in.constant(boolean, 1)));
  in.set_line(owner.line);
  return results;
}

}  // namespace iron::triton
