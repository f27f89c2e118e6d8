// Loads and stores. Each is a gather or a scatter, until `recover-views` finds what is regular.
#include "compiler/ir/tiles.h"
#include "compiler/triton/atomics.h"
#include "compiler/triton/pointers.h"

namespace iron::triton {
namespace {

Value operand_or(Importer& in, const Operation& op, std::size_t place, ValueId otherwise) {
  return place < op.operands.size() ? in.number(op, place)
                                    : in.tensor(otherwise, in.operand(op, 0).sides);
}

// An `i1` is a byte in memory.
ValueId as_stored(Importer& in, ValueId value, DType dtype) {
  return in.bit_cast(in.dtype(value) == boolean ? in.cast(value, i8) : value, dtype);
}

// A scalar goes as a tile of one element, which one thread writes, in order with the other
// accesses.
ir::Shape accessed_shape(const Importer& in, const Sides& own) {
  return shape_of(own.empty() ? Sides{1} : own, in.line());
}

ValueId gather_as_written(Importer& in, const Operation& op, const Values& operands) {
  const ValueId tile =
      in.new_value({in.dtype(operands[0]), ir::Space::none, in.target().shape(operands[1])});
  in.append({.code = Opcode::gather,
             .operands = operands,
             .results = {tile},
             .attributes = {.is_volatile = op.attribute("isVolatile") == "true"},
             .text = std::string(op.operands.size() == 2 ? without_other : "")});
  return tile;
}

ValueId load_elements(Importer& in, const Operation& op, const Pointer& pointer,
                      const Values& operands, const Sides& own) {
  const ValueId tensor = tensor_of(in, pointer);
  const ValueId index = operands[0];
  const ValueId other = as_stored(in, operands[2], in.dtype(tensor));
  const bool is_one = in.common_shape(operands).rows == 0;
  const bool is_interpreted = in.options().is_interpreted;
  if (is_one && !is_interpreted && !in.needs().written.contains(pointer.argument) &&
      !in.target().may_alias(tensor)) {
    return in.if_else(
        operands[1], [&] { return Values{in.load(tensor, index)}; },
        [&] { return Values{other}; })[0];
  }
  const ir::Shape shape = accessed_shape(in, own);
  const Values all{tensor, ir::broadcast(in, index, shape), operands[1], other};
  const ValueId tile = is_interpreted ? gather_as_written(in, op, all)
                                      : in.make_tile(Opcode::gather, all, in.dtype(tensor), shape);
  return is_one ? in.only_element(tile) : tile;
}

void import_load(Importer& in, const Operation& op) {
  const Value pointers = in.pointer(op, 0);
  const Pointer& pointer = pointer_in(pointers);
  const Value mask = operand_or(in, op, 1, in.constant(boolean, 1));
  const Value other = operand_or(in, op, 2, in.constant(pointer.dtype, 0));
  const bool is_volatile = op.attribute("isVolatile") == "true";
  if (is_volatile) in.needs().polled.insert(pointer.argument);
  if (is_volatile && !in.options().is_interpreted) {
    if (size_of(pointer.dtype) >= 4 && pointers.sides.empty()) {
      const Value seen = load_atomically(in, op, pointers, mask);
      return in.define(op, {in.map(op, {mask, seen, other},
                                   [&](const Values& x) { return in.apply(Opcode::select, x); })});
    }
    in.effect(Opcode::fence);
  }
  const auto [operands, own] = in.aligned(op, {indices_of(in, pointers), mask, other});
  const ValueId loaded = load_elements(in, op, pointer, operands, own);
  in.define(op, {in.tensor(in.bit_cast(loaded, pointer.dtype), pointers.sides, own)});
}

void import_store(Importer& in, const Operation& op) {
  const Value pointers = in.pointer(op, 0);
  const ValueId tensor = tensor_of(in, pointer_in(pointers));
  in.needs().written.insert(pointer_in(pointers).argument);
  const auto [operands, own] = in.aligned(op, {indices_of(in, pointers), in.number(op, 1),
                                               operand_or(in, op, 2, in.constant(boolean, 1))});
  in.effect(Opcode::scatter, {tensor, ir::broadcast(in, operands[0], accessed_shape(in, own)),
                              as_stored(in, operands[1], in.dtype(tensor)), operands[2]});
}

// Barriers are put round every access that needs them. The rest are hints.
void ignore(Importer& /*in*/, const Operation& /*op*/) {}

}  // namespace

Rules access_rules() {
  return {{"tt.load", import_load},
          {"tt.store", import_store},
          {"gpu.barrier", ignore},
          {"ttg.barrier", ignore},
          {"llvm.intr.assume", ignore},
          {"tt.grid_dependency_wait", ignore},
          {"tt.grid_dependency_launch_dependents", ignore}};
}

}  // namespace iron::triton
