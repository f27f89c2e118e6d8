// Matrix products.
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "compiler/triton/importer.h"
#include "support/numbers.h"

namespace iron::triton {
namespace {

// Triton allows shorter sides than Iron does. The elements that are added are zeros.
ValueId padded_for_dot(Importer& in, const Value& matrix) {
  ValueId tile = in.whole(matrix);
  for (std::size_t axis = matrix.sides.size() - 2; axis < matrix.sides.size(); ++axis) {
    Sides sides = matrix.sides;
    if (sides[axis] >= ir::dot_granule) continue;
    sides = in.target().shape(tile).sides();
    sides[axis] = ir::dot_granule - sides[axis];
    const ValueId zeros = ir::broadcast(in, in.constant_like(tile, 0), ir::Shape::of(sides));
    tile = ir::concat(in, tile, zeros, static_cast<int>(axis));
  }
  return tile;
}

void import_dot(Importer& in, const Operation& op) {
  Values operands;
  for (std::size_t k = 0; k < 3; ++k) {
    const Value matrix = in.number(op, k);
    if (matrix.sides.size() < 2 || matrix.sides.size() > ir::max_rank)
      throw op.error("needs tensors of 2 to 4 axes");
    operands.push_back(padded_for_dot(in, matrix));
  }
  const DType own = in.dtype(operands[0]);
  const DType result = in.dtype(operands[2]);
  const DType summed = is_half(result) ? f32 : result;
  const ir::Shape shape =
      ir::checked_product(in.target().shape(operands[0]), in.target().shape(operands[1]), op.line);
  operands[2] = in.cast(operands[2], summed);
  const bool has_narrow_sums =
      !op.attribute("maxNumImpreciseAcc").empty() &&
      op.natural("maxNumImpreciseAcc") > in.target().shape(operands[0]).columns;
  ValueId sums =
      in.make_tile(Opcode::dot, operands, summed, shape,
                   {.allows_tf32 = own == f32 && op.attribute("inputPrecision") == "tf32",
                    .allows_narrow_sums = is_fp8(own) && has_narrow_sums});
  const Sides sides = in.number(op, 2).sides;
  for (std::size_t axis = sides.size() - 2; axis < sides.size(); ++axis)
    sums = ir::slice(in, sums, static_cast<int>(axis), 0, sides[axis]);
  in.define(op, {in.tensor(in.cast(sums, result), sides)});
}

}  // namespace

Rules product_rules() { return {{"tt.dot", import_dot}}; }

}  // namespace iron::triton
