// `tl.map_elementwise`.
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/triton/debug.h"
#include "compiler/triton/lockstep.h"
#include "compiler/triton/pointers.h"

namespace iron::triton {
namespace {

// A call takes `pack` consecutive elements of each operand. Return those at one place in all calls.
Value place_in_packs(Importer& in, const Value& value, std::uint32_t pack, std::uint32_t place) {
  return move_elements(in, {value}, [&](const std::vector<Value>& numbers) {
    const std::uint32_t calls = shape_of(value.sides, in.line()).elements() / pack;
    return in.tensor(ir::rearrange(in, in.whole(numbers[0]), ir::StridedMap{{{calls, pack}}, place},
                                   ir::Shape::of({calls})),
                     {calls});
  });
}

Value interleave_places(Importer& in, const std::vector<Value>& places, const Sides& sides) {
  return move_elements(in, places, [&](const std::vector<Value>& numbers) {
    const ir::Shape packs{numbers[0].sides[0], static_cast<std::uint32_t>(numbers.size())};
    const auto column = [&](std::size_t k) {
      return ir::reshape(in, in.whole(numbers[k]), {packs.rows, 1});
    };
    ValueId all = column(0);
    for (std::size_t k = 1; k < numbers.size(); ++k)
      all = in.apply(Opcode::select,
                     {in.apply(Opcode::eq, ir::axis_indices(in, packs, 1), k), column(k), all});
    return in.tensor(ir::reshape(in, all, shape_of(sides, in.line())), sides);
  });
}

void import_mapping(Importer& in, const Operation& op) {
  const AssertionHandler trap = [&](const Operation& assertion, const Value& fails) {
    fail_assertion_where(in, assertion, fails.id);
  };
  const std::uint32_t pack = op.natural("pack");
  const Sides sides = in.operand(op, 0).sides;
  if (pack == 1) return in.define(op, import_in_lockstep(in, op, in.operands(op), trap));
  if (pack == 0 || sides.empty() || shape_of(sides, op.line).elements() % pack != 0)
    throw op.error("needs a pack that divides the count of elements");
  if (op.region(0).front().arguments.size() != pack * op.operands.size())
    throw op.error("needs an argument for each element of a pack");
  std::vector<Value> arguments;
  for (const Value& operand : in.operands(op)) {
    if (operand.sides != sides) throw op.error("has operands of different shapes");
    for (std::uint32_t place = 0; place < pack; ++place)
      arguments.push_back(place_in_packs(in, operand, pack, place));
  }
  const std::vector<Value> returned = import_in_lockstep(in, op, arguments, trap);
  std::vector<Value> results;
  for (auto first = returned.begin(); returned.end() - first >= pack; first += pack)
    results.push_back(interleave_places(in, {first, first + pack}, sides));
  in.define(op, results);
}

}  // namespace

Rules mapping_rules() { return {{"tt.map_elementwise", import_mapping}}; }

}  // namespace iron::triton
