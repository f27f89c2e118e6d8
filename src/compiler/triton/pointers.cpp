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
  const std::size_t from = size_of(std::exchange(pointer.dtype, to));
  if (size_of(to) > from) {  // Only the sum of the two parts need be a whole element.
    Value indices = indices_of(in, pointers);
    indices.id = rescaled(in, indices.id, from, size_of(to));
    return pointers_at(in, indices, pointer.argument, to);
  }
  pointer.base = rescaled(in, pointer.base, from, size_of(to));
  pointers.id = rescaled(in, pointers.id, from, size_of(to));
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
  Value a = in.operand(op, 1);
  Value b = in.operand(op, 2);
  Value condition = in.number(op, 0);
  if (condition.sides.empty()) condition = in.tensor(condition.id, a.sides);
  const auto choose = [&](const Values& x) { return in.apply(Opcode::select, x); };
  if (!a.pointer || !b.pointer)
    return in.define(op, {in.map(op, {condition, in.number(op, 1), in.number(op, 2)}, choose)});

  if (a.pointer->argument != b.pointer->argument) {
    a = as_addresses(in, a);
    b = as_addresses(in, b);
  }
  const Pointer first = pointer_in(a);
  if (a.id == b.id && !in.target().is_tile(condition.id)) {
    a.pointer = {first.argument, first.dtype,
                 choose({condition.id, first.base, pointer_in(b).base})};
    return in.define(op, {a});
  }
  const Value indices = in.map(op, {condition, indices_of(in, a), indices_of(in, b)}, choose);
  in.define(op, {pointers_at(in, indices, first.argument, first.dtype)});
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
  pointers.pointer = {any_memory, own.dtype,
                      sum_of(in, rescaled(in, address, 1, size_of(own.dtype)), own.base)};
  return pointers;
}

Value addresses_of(Importer& in, const Value& pointers) {
  return indices_of(in, as_addresses(in, reinterpreted(in, pointers, i8)));
}

Value indices_of(Importer& in, const Value& pointers) {
  return {sum_of(in, pointers.id, pointer_in(pointers).base), pointers.sides, pointers.own};
}

ValueId tensor_of(Importer& in, const Pointer& pointer, DType dtype) {
  return in.parameter({Binding::Kind::tensor, pointer.argument, dtype});
}

// The argument's own dtype saves a second tensor, which would alias the first.
ValueId tensor_of(Importer& in, const Pointer& pointer) {
  const DType own = pointer.argument == any_memory
                        ? pointer.dtype
                        : in.module().kernel().type(pointer.argument).dtype;
  return tensor_of(in, pointer, size_of(own) == size_of(pointer.dtype) ? own : pointer.dtype);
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
