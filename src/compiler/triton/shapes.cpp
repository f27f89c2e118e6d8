// The ops that make tensors, and move their elements about.
#include <algorithm>
#include <numeric>

#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "compiler/triton/pointers.h"
#include "support/parse.h"

namespace iron::triton {
namespace {

std::uint32_t count_of(const Sides& sides) {
  return std::reduce(sides.begin(), sides.end(), 1U, std::multiplies());
}

Sides without_ones(Sides sides) {
  std::erase(sides, 1U);
  return sides;
}

// Gives a value other sides, and its tile other elements. Pointers keep their base.
void define_moved(Importer& in, const Operation& op, const Value& from, const ir::IndexMap& map,
                  const Sides& own) {
  const ValueId id = in.target().is_tile(from.id)
                         ? ir::rearrange(in, from.id, map, shape_of(own, op.line))
                         : from.id;
  Value moved = in.tensor(id, op.last_type().sides, own);
  moved.pointer = from.pointer;
  in.define(op, {moved});
}

Value with_repeats(Importer& in, Value value) {
  if (!in.target().is_tile(value.id)) return value;
  value.id = in.whole(value);
  value.own = value.sides;
  return value;
}

void import_range(Importer& in, const Operation& op) {
  const Sides& sides = op.last_type().sides;
  const std::string_view text = op.attribute("start");
  const auto start = parse_number(text.substr(0, text.find(' ')));
  if (sides.size() != 1 || !start) throw op.error("needs a start and one axis");
  ValueId numbers = in.constant(i32, start->bits(i32));
  if (sides[0] > 1) {
    const ValueId places = in.cast(ir::axis_indices(in, shape_of(sides, op.line), 0), i32);
    numbers = in.target().equals(numbers, 0) ? places : in.apply(Opcode::add, {places, numbers});
  }
  in.define(op, {in.tensor(numbers, sides)});
}

void import_repetition(Importer& in, const Operation& op) {
  Value value = in.operand(op, 0);
  const Sides& sides = op.last_type().sides;
  if (value.sides.empty()) value.own = value.sides = Sides(sides.size(), 1);
  const auto fits = [](std::uint32_t own, std::uint32_t side) { return own == 1 || own == side; };
  if (!std::ranges::equal(value.sides, sides, fits)) throw op.error("has sides that do not match");
  value.sides = sides;
  in.define(op, {value});
}

void import_unsplat(Importer& in, const Operation& op) {
  Value value = in.operand(op, 0);
  if (count_of(value.sides) != 1) throw op.error("needs a tensor of one element");
  value = {in.only_element(value.id), {}, {}, value.pointer};
  if (value.pointer) {
    value.pointer->base = in.apply(Opcode::add, {value.pointer->base, value.id});
    value.id = in.constant(i64, 0);
  }
  in.define(op, {value});
}

// Where only axes of 1 come and go, what repeats goes on repeating.
void import_reshape(Importer& in, const Operation& op) {
  Value value = in.operand(op, 0);
  Sides own = op.last_type().sides;
  if (count_of(own) != count_of(value.sides) || own.empty())
    throw op.error("has sides that do not match");
  if (without_ones(own) != without_ones(value.sides)) {
    value = with_repeats(in, value);
  } else {
    std::size_t axis = 0;
    for (std::uint32_t& side : own) {
      while (side > 1 && value.sides[axis] == 1) ++axis;
      if (side > 1) side = value.own[axis++];
    }
  }
  define_moved(in, op, value, ir::StridedMap{{{count_of(own), 1}}}, own);
}

void import_permutation(Importer& in, const Operation& op) {
  const Value value = in.operand(op, 0);
  const std::vector<std::uint32_t> order = op.naturals("order");
  std::vector<std::uint32_t> axes(value.sides.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes)) throw op.error("must name each axis once");
  const ir::StridedMap in_order = ir::StridedMap::reading(value.own);
  ir::StridedMap map;
  Sides own;
  Sides sides;
  for (const std::uint32_t axis : order) {
    map.digits.push_back(in_order.digits[axis]);
    own.push_back(value.own[axis]);
    sides.push_back(value.sides[axis]);
  }
  if (sides != op.last_type().sides) throw op.error("has sides that do not match");
  define_moved(in, op, value, map, own);
}

// Both are seen as matrices whose rows are put side by side.
Value joined(Importer& in, const Operation& op, const std::vector<Value>& both, bool interleaves) {
  const Sides& sides = op.last_type().sides;
  Values halves;
  for (const Value& half : both) {
    const std::uint32_t count = count_of(half.sides);
    if (2 * count != count_of(sides)) throw op.error("has sides that do not match");
    const ValueId tile = half.sides.empty() ? ir::broadcast(in, half.id, {1, 1}) : in.whole(half);
    halves.push_back(
        ir::reshape(in, tile, interleaves ? ir::Shape{count, 1} : ir::Shape{1, count}));
  }
  const ValueId whole = ir::concat(in, halves[0], halves[1], 1);
  return in.tensor(ir::reshape(in, whole, shape_of(sides, op.line)), sides);
}

Rule joining(bool interleaves) {
  return [=](Importer& in, const Operation& op) {
    in.define(op, {move_elements(in, {in.operand(op, 0), in.operand(op, 1)},
                                 [&](const std::vector<Value>& both) {
                                   return joined(in, op, both, interleaves);
                                 })});
  };
}

void import_split(Importer& in, const Operation& op) {
  const Value pairs = in.operand(op, 0);
  if (pairs.sides.empty() || pairs.sides.back() != 2) throw op.error("needs a last side of 2");
  const Sides sides(pairs.sides.begin(), pairs.sides.end() - 1);
  std::vector<Value> halves;
  for (const std::uint32_t first : {0U, 1U}) {
    halves.push_back(move_elements(in, {pairs}, [&](const std::vector<Value>& numbers) {
      const ValueId half =
          ir::rearrange(in, in.whole(numbers[0]), ir::StridedMap{{{count_of(sides), 2}}, first},
                        shape_of(sides.empty() ? Sides{1} : sides, op.line));
      return sides.empty() ? Value{in.only_element(half)} : in.tensor(half, sides);
    }));
  }
  in.define(op, halves);
}

ValueId places_along(Importer& in, const Sides& sides) {
  const ValueId places = ir::axis_indices(in, ir::Shape::of({count_of(sides)}), 0);
  return ir::reshape(in, places, shape_of(sides, in.line()));
}

// The elements pass through shared memory.
Value gathered(Importer& in, const Operation& op, const Value& table) {
  const Value choices = in.number(op, 1);
  const std::uint32_t axis = op.natural("axis");
  if (axis >= table.sides.size() || choices.sides.size() != table.sides.size())
    throw op.error("has no such axis");
  const DType dtype = in.dtype(table.id);
  const ValueId array = in.alloc({dtype, ir::Space::shared}, count_of(table.sides));
  const ValueId all = in.constant(boolean, 1);
  in.effect(Opcode::scatter, {array, places_along(in, table.sides), in.whole(table), all});

  const std::uint32_t inner = count_of({table.sides.begin() + axis + 1, table.sides.end()});
  const ValueId place = places_along(in, choices.sides);
  const ValueId outer = in.apply(Opcode::div, place, std::uint64_t{choices.sides[axis]} * inner);
  const ValueId choice = in.cast(in.whole(choices), u32);
  const ValueId line =
      in.apply(Opcode::add, {in.apply(Opcode::mul, outer, table.sides[axis]), choice});
  const ValueId index = in.apply(
      Opcode::add, {in.apply(Opcode::mul, line, inner), in.apply(Opcode::rem, place, inner)});
  const ValueId is_inside = in.apply(Opcode::lt, choice, table.sides[axis]);
  const ValueId chosen =
      in.make_tile(Opcode::gather, {array, index, is_inside, in.constant(dtype, 0)}, dtype,
                   in.target().shape(index));
  return in.tensor(chosen, choices.sides);
}

void import_gather(Importer& in, const Operation& op) {
  in.define(op, {move_elements(in, {in.operand(op, 0)}, [&](const std::vector<Value>& tables) {
              return gathered(in, op, tables[0]);
            })});
}

}  // namespace

Rules shape_rules() {
  return {{"tt.make_range", import_range},     {"tt.splat", import_repetition},
          {"tt.broadcast", import_repetition}, {"tt.unsplat", import_unsplat},
          {"tt.expand_dims", import_reshape},  {"tt.reshape", import_reshape},
          {"tt.trans", import_permutation},    {"tt.join", joining(true)},
          {"tt.cat", joining(false)},          {"tt.split", import_split},
          {"tt.gather", import_gather}};
}

}  // namespace iron::triton
