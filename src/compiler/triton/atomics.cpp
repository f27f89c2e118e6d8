#include "compiler/triton/atomics.h"

#include "compiler/ir/tile_atomics.h"
#include "compiler/ir/tiles.h"
#include "compiler/triton/math/number.h"
#include "compiler/triton/pointers.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::triton {
namespace {

struct Update {
  Opcode atomic;
  Value pointers;
  Value values;
  Value mask;
  std::optional<Value> expected = {};
  bool is_unsigned = false;
};

Value apply_update(Importer& in, const Operation& op, const Update& update) {
  const Pointer& pointer = pointer_in(update.pointers);
  const Sides& sides = update.pointers.sides;
  DType dtype = update.is_unsigned ? unsigned_dtype(pointer.dtype) : pointer.dtype;
  if (is_float(dtype) && update.atomic != Opcode::atomic_add) dtype = unsigned_dtype(dtype);
  const bool compares = update.atomic == Opcode::atomic_min || update.atomic == Opcode::atomic_max;
  if (!ir::belongs_to(dtype, ir::info(update.atomic).dtypes) || size_of(dtype) == 1 ||
      (compares && is_float(pointer.dtype)))
    throw op.error(formatted("is not supported on {}", to_string(pointer.dtype)));
  in.needs().written.insert(pointer.argument);

  // Each element makes its own update, even where they are all alike.
  Value indices = indices_of(in, update.pointers);
  if (!sides.empty()) indices = in.tensor(in.whole(indices), sides);
  const Value unused = in.tensor(in.constant(dtype, 0), sides);
  const Values x =
      in.aligned(op, {indices, update.values, update.expected.value_or(unused), update.mask}).first;
  const ValueId old = ir::atomic_on_tile(
      in, Opcode::scatter_atomic, update.atomic,
      {tensor_of(in, pointer, dtype), sides.empty() ? ir::broadcast(in, x[0], {1, 1}) : x[0],
       in.bit_cast(x[1], dtype), in.bit_cast(x[2], dtype), x[3]});
  return in.tensor(in.bit_cast(sides.empty() ? in.only_element(old) : old, pointer.dtype), sides);
}

// Triton's atomics are `acq_rel` unless they say otherwise, and most only add up results. An order
// can be seen only by a program that looks at what an atomic gives, or by another kernel that waits
// for a flag.
bool order_matters(Importer& in, const Operation& op) {
  const Value pointers = in.pointer(op, 0);
  const bool may_be_flag = pointers.sides.empty() && !is_float(pointer_in(pointers).dtype);
  return may_be_flag || op.has_word("sys") || !in.needs().used_atomics.empty() ||
         !in.needs().polled.empty();
}

void define_in_order(Importer& in, const Operation& op, const std::function<Value()>& access) {
  const bool is_ordered = order_matters(in, op);
  if (is_ordered && (op.has_word("release") || op.has_word("acq_rel"))) in.effect(Opcode::fence);
  const Value old = access();
  if (is_ordered && (op.has_word("acquire") || op.has_word("acq_rel"))) in.effect(Opcode::fence);
  if (!op.results.empty()) in.define(op, {old});
}

Value mask_at(Importer& in, const Operation& op, std::size_t place) {
  return place < op.operands.size() ? in.number(op, place)
                                    : in.tensor(in.constant(boolean, 1), in.operand(op, 0).sides);
}

void import_update_by(Importer& in, const Operation& op, Opcode atomic, bool is_unsigned) {
  define_in_order(in, op, [&] {
    return apply_update(
        in, op, {atomic, in.pointer(op, 0), in.number(op, 1), mask_at(in, op, 2), {}, is_unsigned});
  });
}

void import_update(Importer& in, const Operation& op) {
  using enum Opcode;
  static const std::map<std::string_view, Opcode> atomics{
      {"add", atomic_add},  {"fadd", atomic_add},     {"and", atomic_and}, {"or", atomic_or},
      {"xor", atomic_xor},  {"max", atomic_max},      {"min", atomic_min}, {"umax", atomic_max},
      {"umin", atomic_min}, {"exch", atomic_exchange}};
  const std::string& kind = op.word(0);
  if (!atomics.contains(kind)) throw op.error(formatted("{} is not supported", kind));
  import_update_by(in, op, atomics.at(kind), kind.starts_with('u'));
}

void import_compare_exchange(Importer& in, const Operation& op) {
  define_in_order(in, op, [&] {
    return apply_update(in, op,
                        {Opcode::atomic_compare_exchange, in.pointer(op, 0), in.number(op, 2),
                         mask_at(in, op, 3), in.number(op, 1)});
  });
}

// No atomic is as narrow as a byte, whose plain accesses cannot tear.
void access_bytes(Importer& in, const Operation& op, const char* plain_name) {
  in.needs().polled.insert(pointer_in(in.pointer(op, 0)).argument);
  Operation plain = op;
  plain.name = plain_name;
  if (in.options().is_interpreted) plain.attributes["isVolatile"] = "true";
  in.effect(Opcode::fence);
  in.import_operation(plain);
  in.effect(Opcode::fence);
  if (!op.results.empty()) in.define(op, {in.named(op, op.results[0])});  // Not by the copy.
}

bool points_to_bytes(Importer& in, const Operation& op) {
  return size_of(pointer_in(in.pointer(op, 0)).dtype) == 1;
}

void import_atomic_load(Importer& in, const Operation& op) {
  if (points_to_bytes(in, op)) return access_bytes(in, op, "tt.load");
  define_in_order(in, op,
                  [&] { return load_atomically(in, op, in.pointer(op, 0), mask_at(in, op, 1)); });
}

void import_atomic_store(Importer& in, const Operation& op) {
  if (points_to_bytes(in, op)) return access_bytes(in, op, "tt.store");
  import_update_by(in, op, Opcode::atomic_exchange, false);
}

// It waits until each element has had the value. Not every device has a clock, so a time limit
// counts rounds, each of which is about a GPU's trip to its cache and back.
void import_poll(Importer& in, const Operation& op) {
  constexpr double round_nanoseconds = 256;
  in.needs().used_atomics.insert(&op);
  const Value pointers = in.pointer(op, 0);
  const Number wanted(in, in.whole(in.number(op, 1)));
  const bool has_limit = op.operands.size() > 2;
  define_in_order(in, op, [&] {
    const Values start{in.whole(in.tensor(in.constant(boolean, 1), pointers.sides)),
                       has_limit ? in.cast(in.scalar(op, 2), u64) : in.constant(u64, 0)};
    const Values end = in.loop(start, [&](const Values& carried) {
      const Value seen = load_atomically(in, op, pointers, in.tensor(carried[0], pointers.sides));
      const Number awaited = Number(in, carried[0]) & (Number(in, seen.id) != wanted);
      const Number time_left(in, carried[1]);
      const Number waits(in, in.holds_anywhere(awaited.id()));
      return Values{awaited.id(), (time_left - round_nanoseconds).id(),
                    (has_limit ? waits & (time_left >= round_nanoseconds) : waits).id()};
    });
    return in.tensor(in.apply(Opcode::bit_not, {end[0]}), pointers.sides);
  });
}

}  // namespace

// Tiles have no atomic load, and this update changes nothing.
Value load_atomically(Importer& in, const Operation& op, const Value& pointers, const Value& mask) {
  const Value zeros = in.tensor(in.constant(pointer_in(pointers).dtype, 0), pointers.sides);
  const bool is_word = size_of(pointer_in(pointers).dtype) >= 4;
  return apply_update(
      in, op,
      {is_word ? Opcode::atomic_or : Opcode::atomic_compare_exchange, pointers, zeros, mask});
}

Rules atomic_rules() {
  return {{"tt.atomic_rmw", import_update},
          {"tt.atomic_cas", import_compare_exchange},
          {"tt.atomic_load", import_atomic_load},
          {"tt.atomic_store", import_atomic_store},
          {"tt.atomic_poll", import_poll}};
}

}  // namespace iron::triton
