// Functions, calls, branches and loops.
#include <algorithm>

#include "compiler/ir/tiles.h"
#include "compiler/scalar/integer.h"
#include "compiler/triton/merge.h"
#include "compiler/triton/pointers.h"
#include "compiler/triton/regions.h"
#include "compiler/triton/signs.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

using passes::Integer;

std::vector<Value> import_function(Importer& in, const Operation& function,
                                   const std::vector<Value>& arguments) {
  in.define(function, function.operands, arguments);
  return import_region(in, function, function.region(0), {});
}

void import_call(Importer& in, const Operation& op) {
  const Operation& callee = in.module().callee(op);
  std::vector<Value> values = in.operands(op);
  in.in_own_scope(op, [&] { values = import_function(in, callee, values); });
  in.define(op, values);
}

void import_branch(Importer& in, const Operation& op) {
  Merge merge(in, op, &op);
  const auto arm = [&](std::size_t k) {
    return merge.flatten(k < op.regions.size() ? import_region(in, op, op.regions[k], {})
                                               : std::vector<Value>());
  };
  const Values results =
      in.if_else(in.condition(op), [&] { return arm(0); }, [&] { return arm(1); });
  in.define(op, merge.rebuild(results));
}

// A loop that may advance indices counts its rounds from 0, so that they and its counter are all
// multiples of one number.
void import_range_loop(Importer& in, const Operation& op) {
  const Sign sign = op.has_word("unsigned") ? Sign::is_unsigned : Sign::is_signed;
  const DType own = in.dtype(in.scalar(op, 0));
  const auto bound = [&](std::size_t k) {
    const ValueId value = read_as(in, in.scalar(op, k), sign);
    if (in.dtype(in.scalar(op, k)) != own || is_float(own))
      throw op.error("needs bounds of one integer type");
    return Integer(in, in.cast(value, ir::widened(in.dtype(value))));
  };
  const Integer begin = bound(0);
  const Integer end = bound(1);
  const Integer step = bound(2);
  Merge merge(in, op, &op);
  const Values initials = merge.flatten(in.operands(op, 3));
  const bool counts_rounds =
      sign == Sign::is_signed && !(begin.is(0) && step.is(1)) &&
      std::ranges::any_of(initials, [&](ValueId value) { return is_integer(in.dtype(value)); });

  const auto round = [&](const Values& arguments) {
    const Integer counted(in, arguments[0]);
    std::vector<Value> values = merge.rebuild(std::span(arguments).subspan(1));
    values.insert(values.begin(),
                  {in.cast((counts_rounds ? (counted * step) + begin : counted).id(), own)});
    in.define(op, op.bound, values);
    return merge.flatten(import_region(in, op, op.region(0), {}));
  };
  const Values results =
      counts_rounds ? in.for_range(begin.like(0).id(), ((end - begin + step - 1) / step).id(),
                                   step.like(1).id(), initials, round)
                    : in.for_range(begin.id(), end.id(), step.id(), initials, round);
  in.define(op, merge.rebuild(results));
}

// Iron's loop tests last. It carries what the test receives, and then what that passes on.
void import_while_loop(Importer& in, const Operation& op) {
  Merge tested(in, op, &op);
  Merge passed(in, op, &op.region(1), true);
  Values operands = tested.flatten(in.operands(op));
  const Values arguments = in.new_values_like(operands);
  in.open_block(arguments);
  in.define(op, op.bound, tested.rebuild(arguments));
  const Operation* test = in.import_block(op.region(0).front());
  if (test == nullptr || test->name != "scf.condition") throw op.error("has no condition");
  const ValueId goes_on = in.condition(*test);
  const std::vector<Value> values = in.operands(*test, 1);
  const Values leaving = passed.flatten(values);
  Values yields = in.if_else(
      goes_on, [&] { return tested.flatten(import_region(in, op, op.region(1), values)); },
      [&] { return Values(arguments); });
  yields.insert(yields.end(), leaving.begin(), leaving.end());
  yields.push_back(goes_on);
  ir::Block body = in.close_block(yields);

  in.set_line(op.line);
  for (const ValueId value : leaving) {
    operands.push_back(ir::broadcast(in, in.constant_like(value, 0), in.target().shape(value)));
    body.arguments.push_back(in.new_value(in.target().type(value)));
  }
  ir::Op loop{.code = Opcode::loop, .operands = operands, .results = in.new_values_like(operands)};
  loop.blocks.push_back(std::move(body));
  in.define(op, passed.rebuild(std::span(loop.results).subspan(arguments.size())));
  in.append(std::move(loop));
}

}  // namespace

void import_entry(Importer& in, const Operation& kernel) {
  std::vector<Value> arguments;
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    const Type& type = kernel.type(k);
    if (!type.sides.empty()) throw kernel.error("cannot take a tensor by value");
    arguments.push_back(type.is_pointer
                            ? pointer_argument(in, k, type.dtype)
                            : Value{in.parameter({Binding::Kind::scalar, k, type.dtype})});
  }
  import_function(in, kernel, arguments);
}

Rules control_rules() {
  return {{"tt.call", import_call},
          {"scf.if", import_branch},
          {"scf.for", import_range_loop},
          {"scf.while", import_while_loop}};
}

}  // namespace iron::triton
