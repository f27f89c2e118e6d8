// Reductions, scans and histograms.
#include <algorithm>

#include "compiler/ir/shapes/combiner.h"
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tile_atomics.h"
#include "compiler/ir/tiles.h"
#include "compiler/triton/debug.h"
#include "compiler/triton/lockstep.h"
#include "compiler/triton/math/number.h"

namespace iron::triton {
namespace {

// The operands of a reduction or a scan, as tiles that have its axis.
struct Combined {
  Combined(Importer& in, const Operation& op)
      : sides(in.number(op, 0).sides), axis(op.natural("axis")) {
    if (axis >= sides.size()) throw op.error("has no such axis");
    if (op.operands.size() >= ir::max_combined_tiles) throw op.error("has too many operands");
    tile_sides = sides;
    tile_axis = axis;
    if (sides.size() > ir::max_rank) {
      tile_sides = {1, sides[axis], 1};
      tile_axis = 1;
      for (std::size_t k = 0; k < sides.size(); ++k)
        tile_sides[k < axis ? 0 : 2] *= k == axis ? 1 : sides[k];
    }
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      const Value value = in.number(op, k);
      if (value.sides != sides) throw op.error("has operands of different shapes");
      tiles.push_back(ir::reshape(in, in.whole(value), shape_of(tile_sides, op.line)));
    }
  }

  Sides sides;
  std::size_t axis;
  Sides tile_sides;
  std::size_t tile_axis;
  Values tiles;
};

// A combiner can have no effects. So if it asserts, it also passes on the number of an assertion
// that has failed, in one more tile.
Values combine(Importer& in, const Operation& op, Opcode code, Values tiles, ir::Shape shape,
               const ir::Attributes& attributes = {}) {
  std::vector<Value> inputs;
  for (const bool is_later : {false, true}) {
    for (std::size_t k = 0; k < tiles.size(); ++k)
      inputs.push_back({ir::combiner_input(in, in.dtype(tiles[k]), k, is_later)});
  }
  std::vector<const Operation*> assertions;
  Number failed(in, in.constant(u32, 0));
  const AssertionHandler note = [&](const Operation& assertion, const Value& fails) {
    assertions.push_back(&assertion);
    failed = where(Number(in, fails.id), failed.with_bits(assertions.size()), failed);
  };
  Values combined;
  for (const Value& value : import_in_lockstep(in, op, inputs, note)) combined.push_back(value.id);
  if (combined.size() != tiles.size()) throw op.error("needs a result for each operand");
  if (assertions.empty()) return ir::combine_tiles(in, code, tiles, combined, shape, attributes);

  for (const bool is_later : {false, true})
    failed = failed(Opcode::max, Number(in, ir::combiner_input(in, u32, tiles.size(), is_later)));
  combined.push_back(failed.id());
  tiles.push_back(ir::broadcast(in, in.constant(u32, 0), in.target().shape(tiles[0])));
  Values results = ir::combine_tiles(in, code, tiles, combined, shape, attributes);
  for (std::size_t k = 0; k < assertions.size(); ++k)
    fail_assertion_where(in, *assertions[k], in.apply(Opcode::eq, results.back(), k + 1));
  in.set_line(op.line);
  results.pop_back();
  return results;
}

// These may take the elements in any order, and have instructions of their own.
std::optional<Opcode> usual_reduction(const Importer& in, const Operation& op,
                                      const Values& tiles) {
  static const std::map<std::string_view, Opcode> usual{
      {"arith.addf", Opcode::tile_sum},    {"arith.addi", Opcode::tile_sum},
      {"arith.maxnumf", Opcode::tile_max}, {"arith.maxsi", Opcode::tile_max},
      {"arith.minnumf", Opcode::tile_min}, {"arith.minsi", Opcode::tile_min}};
  const Block& body = op.region(0).front();
  if (tiles.size() != 1 || body.operations.size() != 2) return std::nullopt;
  if (const DType dtype = in.dtype(tiles[0]); size_of(dtype) < (is_float(dtype) ? 2 : 4))
    return std::nullopt;
  const Operation& only = body.operations[0];
  const bool is_usual = usual.contains(only.name) && body.operations[1].operands == only.results &&
                        std::ranges::is_permutation(only.operands, body.arguments);
  return is_usual ? std::optional(usual.at(only.name)) : std::nullopt;
}

// Half floats are rounded once, at the end.
ValueId reduce_as_usual(Importer& in, Opcode code, ValueId tile, ir::Shape kept) {
  const DType dtype = in.dtype(tile);
  const DType wide = size_of(dtype) < 4 ? DType(f32) : dtype;
  return in.cast(in.make_tile(code, {in.cast(tile, wide)}, wide, kept), dtype);
}

void import_reduction(Importer& in, const Operation& op) {
  Combined all(in, op);
  all.sides.erase(all.sides.begin() + static_cast<std::ptrdiff_t>(all.axis));
  all.tile_sides[all.tile_axis] = 1;
  const ir::Shape kept = all.sides.empty() ? ir::Shape() : shape_of(all.tile_sides, op.line);
  const auto usual = usual_reduction(in, op, all.tiles);
  const Values totals =
      usual ? Values{reduce_as_usual(in, *usual, all.tiles[0], kept)}
            : combine(in, op, Opcode::tile_reduce, all.tiles, kept, {.is_unordered = true});
  std::vector<Value> results;
  for (const ValueId total : totals) {
    results.push_back(
        all.sides.empty()
            ? Value{total}
            : in.tensor(ir::reshape(in, total, shape_of(all.sides, op.line)), all.sides));
  }
  in.define(op, results);
}

void import_scan(Importer& in, const Operation& op) {
  const Combined all(in, op);
  const Values scanned =
      combine(in, op, Opcode::tile_scan, all.tiles, shape_of(all.tile_sides, op.line),
              {.axis = static_cast<std::uint8_t>(all.tile_axis),
               .is_reversed = op.attribute("reverse") == "true"});
  std::vector<Value> results;
  for (const ValueId tile : scanned)
    results.push_back(in.tensor(ir::reshape(in, tile, shape_of(all.sides, op.line)), all.sides));
  in.define(op, results);
}

// A number that has no bin is not counted.
void import_histogram(Importer& in, const Operation& op) {
  const Sides& sides = op.last_type().sides;
  const Value numbers = in.number(op, 0);
  if (sides.size() != 1 || numbers.sides.size() != 1) throw op.error("needs tensors of one axis");
  const ValueId counts = in.alloc({i32, ir::Space::shared}, sides[0]);
  const ValueId bins = ir::axis_indices(in, shape_of(sides, op.line), 0);
  const ValueId all = in.constant(boolean, 1);
  const ValueId zero = in.constant(i32, 0);
  in.effect(Opcode::scatter, {counts, bins, zero, all});
  const ValueId chosen = in.cast(in.whole(numbers), u64);
  ValueId counted = in.apply(Opcode::lt, chosen, sides[0]);
  if (op.operands.size() > 1) counted = in.apply(Opcode::bit_and, {counted, in.number(op, 1).id});
  ir::atomic_on_tile(in, Opcode::scatter_atomic, Opcode::atomic_add,
                     {counts, chosen, in.constant(i32, 1), zero, counted});
  const ValueId totals =
      in.make_tile(Opcode::gather, {counts, bins, all, zero}, i32, shape_of(sides, op.line));
  in.define(op, {in.tensor(in.cast(totals, op.last_type().dtype), sides)});
}

}  // namespace

Rules reduction_rules() {
  return {{"tt.reduce", import_reduction},
          {"tt.scan", import_scan},
          {"tt.histogram", import_histogram}};
}

}  // namespace iron::triton
