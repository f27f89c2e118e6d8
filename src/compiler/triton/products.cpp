// Matrix products.
#include <numeric>

#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "compiler/triton/importer.h"
#include "compiler/triton/math/number.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

Number matrix_operand(Importer& in, const Operation& op, std::size_t place) {
  const Value matrix = in.number(op, place);
  if (matrix.sides.size() < 2 || matrix.sides.size() > ir::max_rank)
    throw op.error("needs tensors of 2 to 4 axes");
  return {in, in.whole(matrix)};
}

Sides sides_of(const Number& tile) { return tile.builder().target().shape(tile.id()).sides(); }

// Triton allows shorter sides than Iron does. The elements that are added are zeros.
Number padded_for_dot(const Number& matrix) {
  ir::Builder& builder = matrix.builder();
  ValueId tile = matrix.id();
  const std::size_t rank = sides_of(matrix).size();
  for (std::size_t axis = rank - 2; axis < rank; ++axis) {
    Sides sides = builder.target().shape(tile).sides();
    if (sides[axis] >= ir::dot_granule) continue;
    sides[axis] = ir::dot_granule - sides[axis];
    const ValueId zeros =
        ir::broadcast(builder, builder.constant_like(tile, 0), ir::Shape::of(sides));
    tile = ir::concat(builder, tile, zeros, static_cast<int>(axis));
  }
  return {builder, tile};
}

Number multiply_add(const Number& a, const Number& b, const Number& sums,
                    const ir::Attributes& attributes) {
  ir::Builder& builder = a.builder();
  const ir::Shape shape = ir::checked_product(builder.target().shape(a.id()),
                                              builder.target().shape(b.id()), builder.line());
  return {builder,
          builder.make_tile(Opcode::dot, {a.id(), b.id(), ir::broadcast(builder, sums.id(), shape)},
                            sums.dtype(), shape, attributes)};
}

// Numbers that tensor cores take, whose sum is near the f32. The greatest is first.
Numbers narrow_parts(Number rest, DType dtype, std::size_t count) {
  Numbers parts;
  while (parts.size() + 1 < count) {
    const Number bits = rest.bits();
    const Number tf32 = ((bits + 0x1000) & 0xFFFFE000).bits_as(f32);
    parts.push_back(dtype == f32 ? where(rest.is_nan(), rest, tf32) : rest.to(dtype));
    rest = rest - parts.back().to(f32);
  }
  parts.push_back(rest.to(dtype));
  return parts;
}

// The products of parts are added from the least up, and those too small to matter are left out.
// An infinity makes its lesser parts NaN, so only the greatest product may give one.
Number product_of_parts(const Number& a, const Number& b, DType dtype, std::size_t count) {
  const Numbers left = narrow_parts(a, dtype, count);
  const Numbers right = narrow_parts(b, dtype, count);
  Number sums = a.like(0);
  for (std::size_t order = count; order-- > 0;) {
    if (order == 0) sums = where(sums.is_nan(), 0, sums);
    for (std::size_t k = 0; k <= order; ++k)
      sums = multiply_add(left[order - k], right[k], sums, {.allows_tf32 = dtype == f32});
  }
  return sums;
}

Number sums_in_precision(const Operation& op, const Number& a, const Number& b,
                         const Number& sums) {
  const std::string_view precision = a.dtype() == f32 ? op.attribute("inputPrecision") : "";
  if (precision == "tf32x3") return product_of_parts(a, b, f32, 2) + sums;
  if (precision == "bf16x3") return product_of_parts(a, b, bf16, 2) + sums;
  if (precision == "bf16x6") return product_of_parts(a, b, bf16, 3) + sums;
  if (!precision.empty() && precision != "tf32" && precision != "ieee")
    throw op.error(formatted("has the precision {}, which is not supported", precision));
  const bool has_narrow_sums = !op.attribute("maxNumImpreciseAcc").empty() &&
                               op.natural("maxNumImpreciseAcc") > sides_of(a).back();
  return multiply_add(a, b, sums,
                      {.allows_tf32 = precision == "tf32",
                       .allows_narrow_sums = is_fp8(a.dtype()) && has_narrow_sums});
}

void define_product(Importer& in, const Operation& op, const Number& a, const Number& b,
                    const Number& addend) {
  const Number left = padded_for_dot(a);
  const Number right = padded_for_dot(b);
  const Number padded = padded_for_dot(addend).to(is_half(addend.dtype()) ? f32 : addend.dtype());
  ValueId sums = sums_in_precision(op, left, right, padded).id();
  const Sides sides = sides_of(addend);
  for (std::size_t axis = sides.size() - 2; axis < sides.size(); ++axis)
    sums = ir::slice(in, sums, static_cast<int>(axis), 0, sides[axis]);
  in.define(op, {in.tensor(in.cast(sums, addend.dtype()), sides)});
}

void import_dot(Importer& in, const Operation& op) {
  const Number a = matrix_operand(in, op, 0);
  const Number b = matrix_operand(in, op, 1);
  define_product(in, op, a, b, matrix_operand(in, op, 2));
}

Number each_repeated(const Number& tile, std::size_t axis, std::uint32_t times) {
  Sides sides = sides_of(tile);
  ir::StridedMap map = ir::StridedMap::reading(sides);
  map.digits.insert(map.digits.begin() + static_cast<std::ptrdiff_t>(axis) + 1, {times, 0});
  sides[axis] *= times;
  return {tile.builder(),
          ir::rearrange(tile.builder(), tile.id(), map, shape_of(sides, tile.builder().line()))};
}

// The low half of a byte is first.
Number unpacked_fp4(const Number& bytes, std::size_t axis) {
  const Number copies = each_repeated(bytes.bits(), axis, 2).to(u32);
  const Number places(bytes.builder(),
                      ir::axis_indices(bytes.builder(), ir::Shape::of(sides_of(copies)), axis));
  return (copies >> ((places & 1) * 4)).to(u4).bits_as(f4e2m1);
}

// A byte is an E8M0: only an exponent, whose greatest value is NaN.
Number decoded_scales(const Number& scales) {
  if (is_float(scales.dtype())) return scales;
  const Number exponent = scales.bits().to(u32);
  const Number is_extreme = (exponent == 0) | (exponent == 255);
  return ((exponent << 23) | (is_extreme.to(u32) << 22)).bits_as(f32);
}

// Return a factor of `tt.dot_scaled`, times any scales that follow it. `place` moves past both.
Number scaled_factor(Importer& in, const Operation& op, std::size_t& place, DType dtype) {
  const bool is_left = place == 0;
  const std::string side = is_left ? "lhs" : "rhs";
  Number factor = matrix_operand(in, op, place++);
  const std::size_t rank = sides_of(factor).size();
  const bool packs_depth = op.attribute(side + "_k_pack") != "false";
  if (op.attribute(side) == "e2m1")
    factor = unpacked_fp4(factor, rank - (is_left == packs_depth ? 1 : 2));
  if (!is_float(factor.dtype()))
    throw op.error(formatted("has the format {}, which is not supported", op.attribute(side)));
  if (place >= op.keywords.size() || op.keywords[place] != "scale") return factor.to(dtype);

  Number scales = decoded_scales(matrix_operand(in, op, place++)).to(dtype);
  const std::uint32_t depth = sides_of(factor)[rank - (is_left ? 1 : 2)];
  const Sides sides = sides_of(scales);
  if (depth % sides.back() != 0) throw op.error("has scales that do not divide its depth");
  std::vector<int> order(sides.size());
  std::iota(order.begin(), order.end(), 0);
  if (!is_left) std::swap(order[order.size() - 2], order.back());
  scales = {in, ir::permute(in, scales.id(), order)};
  return factor.to(dtype) *
         each_repeated(scales, sides.size() - (is_left ? 1 : 2), depth / sides.back());
}

// As Triton does where tensor cores take no scales, both factors become 16-bit floats.
void import_scaled_dot(Importer& in, const Operation& op) {
  const DType dtype = op.attribute("lhs") == "fp16" || op.attribute("rhs") == "fp16" ? f16 : bf16;
  std::size_t place = 0;
  const Number a = scaled_factor(in, op, place, dtype);
  const Number b = scaled_factor(in, op, place, dtype);
  define_product(in, op, a, b, matrix_operand(in, op, place));
}

}  // namespace

Rules product_rules() { return {{"tt.dot", import_dot}, {"tt.dot_scaled", import_scaled_dot}}; }

}  // namespace iron::triton
