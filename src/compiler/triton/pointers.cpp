// Pointer arithmetic, and the ops that take either pointers or numbers.
#include "compiler/triton/pointers.h"

#include <bit>

#include "compiler/triton/signs.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

ValueId sum_of(Importer& in, ValueId a, ValueId b) {
  if (in.target().equals(a, 0)) return b;
  return in.target().equals(b, 0) ? a : in.apply(Opcode::add, {a, b});
}

// From a count of elements of one size to one of another.
ValueId rescaled(Importer& in, ValueId count, std::size_t from, std::size_t to) {
  if (from == to || in.target().equals(count, 0)) return count;
  if (from > to) return in.apply(Opcode::mul, count, from / to);
  return in.apply(Opcode::shr, count, static_cast<unsigned>(std::countr_zero(to / from)));
}

// Return the bytes that a pointer's base and offsets count in.
std::size_t unit_of(const Importer& in, const Pointer& pointer) {
  return pointer.argument == any_memory && in.needs().exact_addresses ? 1 : size_of(pointer.dtype);
}

Value units_of(Importer& in, const Value& pointers) {
  return {sum_of(in, pointers.id, pointer_in(pointers).base), pointers.sides, pointers.own};
}

Value pointers_at(Importer& in, const Value& indices, std::size_t argument, DType dtype) {
  const ValueId zero = in.constant(i64, 0);
  const bool differ = in.target().is_tile(indices.id);
  return {differ ? indices.id : zero, indices.sides, indices.own,
          Pointer{argument, dtype, differ ? zero : indices.id}};
}

Value offsets_of(Value pointers) {
  pointers.pointer.reset();
  return pointers;
}

void import_advance(Importer& in, const Operation& op) {
  const Value from = in.pointer(op, 0);
  Value steps = in.number(op, 1);
  steps.id = in.cast(read_as(in, steps.id, Sign::is_signed), i64);
  Pointer pointer = pointer_in(from);
  steps.id = rescaled(in, steps.id, size_of(pointer.dtype), unit_of(in, pointer));
  Value moved = from;
  if (in.target().is_tile(steps.id)) {
    moved = in.map(op, {offsets_of(from), steps},
                   [&](const Values& x) { return sum_of(in, x[0], x[1]); });
  } else {
    pointer.base = sum_of(in, pointer.base, steps.id);
  }
  moved.pointer = pointer;
  in.define(op, {moved});
}

Value reinterpreted(Importer& in, Value pointers, DType to) {
  Pointer pointer = pointer_in(pointers);
  if (pointer.argument == any_memory && size_of(to) < size_of(pointer.dtype))
    in.needs().exact_addresses = true;
  const std::size_t from = unit_of(in, pointer);
  pointer.dtype = to;
  const std::size_t unit = unit_of(in, pointer);
  if (unit > from) {  // Only the sum of the two parts need be a whole element.
    Value indices = units_of(in, pointers);
    indices.id = rescaled(in, indices.id, from, unit);
    return pointers_at(in, indices, pointer.argument, to);
  }
  pointer.base = rescaled(in, pointer.base, from, unit);
  pointers.id = rescaled(in, pointers.id, from, unit);
  pointers.pointer = pointer;
  return pointers;
}

void import_bit_cast(Importer& in, const Operation& op) {
  const DType to = op.last_type().dtype;
  if (op.last_type().is_pointer) return in.define(op, {reinterpreted(in, in.pointer(op, 0), to)});
  in.map_operands(op, 1, [&](const Values& x) { return in.bit_cast(x[0], to); });
}

void import_address(Importer& in, const Operation& op) {
  in.define(op, {addresses_of(in, in.pointer(op, 0))});
}

void import_pointer_from_address(Importer& in, const Operation& op) {
  Value addresses = in.number(op, 0);
  addresses.id = in.cast(addresses.id, i64);
  in.define(op,
            {reinterpreted(in, pointers_at(in, addresses, any_memory, i8), op.last_type().dtype)});
}

void import_select(Importer& in, const Operation& op) {
  in.define(op, {select_between(in, op, in.number(op, 0), in.operand(op, 1), in.operand(op, 2))});
}

// It stands for a value that no path reads.
void import_poison(Importer& in, const Operation& op) {
  const Type& type = op.last_type();
  const Value zeros = in.tensor(in.constant(type.is_pointer ? i64 : type.dtype, 0), type.sides);
  in.define(op, {type.is_pointer ? pointers_at(in, zeros, any_memory, type.dtype) : zeros});
}

}  // namespace

const Pointer& pointer_in(const Value& value) {
  if (!value.pointer) throw internal_error("a number was taken for a pointer");
  return *value.pointer;
}

Value pointer_argument(Importer& in, std::size_t argument, DType dtype) {
  const ValueId first = in.options().spans_storage
                            ? in.parameter({Binding::Kind::first_element, argument, i64})
                            : in.constant(i64, 0);
  return pointers_at(in, {first}, argument, dtype);
}

Value as_addresses(Importer& in, Value pointers) {
  const Pointer own = pointer_in(pointers);
  if (own.argument == any_memory) return pointers;
  const ValueId address = in.parameter({Binding::Kind::address, own.argument, i64});
  const std::size_t size = size_of(own.dtype);
  const std::size_t unit = unit_of(in, {any_memory, own.dtype, own.base});
  const ValueId start = rescaled(in, address, 1, unit);
  pointers.pointer = {any_memory, own.dtype, sum_of(in, start, rescaled(in, own.base, size, unit))};
  pointers.id = rescaled(in, pointers.id, size, unit);
  return pointers;
}

Value addresses_of(Importer& in, const Value& pointers) {
  return indices_of(in, as_addresses(in, reinterpreted(in, pointers, i8)));
}

Value indices_of(Importer& in, const Value& pointers) {
  const Pointer& pointer = pointer_in(pointers);
  Value indices = units_of(in, pointers);
  indices.id = rescaled(in, indices.id, unit_of(in, pointer), size_of(pointer.dtype));
  return indices;
}

ValueId tensor_of(Importer& in, const Pointer& pointer, DType dtype) {
  using enum Binding::Kind;
  const ValueId found = in.parameter({tensor, pointer.argument, dtype});
  if (in.options().has_limits && pointer.argument != any_memory) {
    for (const auto limit : {elements_before, elements_in_all})
      in.parameter({limit, pointer.argument, u64, dtype});
  }
  return found;
}

// The argument's own dtype saves a second tensor, which would alias the first.
ValueId tensor_of(Importer& in, const Pointer& pointer) {
  const DType own = pointer.argument == any_memory
                        ? pointer.dtype
                        : in.module().kernel().type(pointer.argument).dtype;
  return tensor_of(in, pointer, size_of(own) == size_of(pointer.dtype) ? own : pointer.dtype);
}

Value move_elements(Importer& in, std::vector<Value> values, const Movement& move) {
  const std::optional<Pointer> first = values.at(0).pointer;
  bool are_mixed = false;
  for (const Value& value : values) {
    if (value.pointer.has_value() != first.has_value())
      throw error_at(in.line(), "an op mixes pointers with numbers");
    are_mixed = are_mixed || (first && pointer_in(value).argument != first->argument);
  }
  if (!first) return move(values);
  for (Value& value : values) value = units_of(in, are_mixed ? as_addresses(in, value) : value);
  return pointers_at(in, move(values), are_mixed ? any_memory : first->argument, first->dtype);
}

Value select_between(Importer& in, const Operation& op, Value condition, Value a, Value b) {
  if (condition.sides.empty()) condition = in.tensor(condition.id, a.sides);
  const auto choose = [&](const Values& x) { return in.apply(Opcode::select, x); };
  if (a.pointer && b.pointer && a.pointer->argument != b.pointer->argument) {
    a = as_addresses(in, a);
    b = as_addresses(in, b);
  }
  if (a.pointer && b.pointer && a.id == b.id && !in.target().is_tile(condition.id)) {
    a.pointer->base = choose({condition.id, a.pointer->base, b.pointer->base});
    return a;
  }
  return move_elements(in, {a, b}, [&](const std::vector<Value>& x) {
    return in.map(op, {condition, x[0], x[1]}, choose);
  });
}

Rules pointer_rules() {
  return {{"tt.addptr", import_advance},
          {"tt.bitcast", import_bit_cast},
          {"arith.bitcast", import_bit_cast},
          {"tt.ptr_to_int", import_address},
          {"tt.int_to_ptr", import_pointer_from_address},
          {"arith.select", import_select},
          {"ub.poison", import_poison}};
}

}  // namespace iron::triton
