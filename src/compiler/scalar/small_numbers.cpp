#include "compiler/scalar/small_numbers.h"

#include <algorithm>
#include <cmath>

#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;

// Return f16 or f32. With its bits in an f16's places, a minifloat is only off by a power of two,
// subnormal or not.
ValueId decode_minifloat(Builder& builder, ValueId code, DType from, DType to) {
  using enum Opcode;
  const FloatFormat format = float_format(from);
  const ValueId bits = builder.cast(code, u16);
  const unsigned shift = float_format(f16).fraction_bits - format.fraction_bits;
  if (format.has_infinity) return builder.bit_cast(builder.apply(shl, bits, shift), f16);

  const ValueId magnitude = builder.apply(bit_and, bits, sign_bit(from) - 1);
  const ValueId sign =
      builder.apply(shl, builder.apply(bit_and, bits, sign_bit(from)), 16 - bits_of(from));
  ValueId placed = builder.apply(bit_or, {sign, builder.apply(shl, magnitude, shift)});
  if (format.highest + 1 < sign_bit(from)) {
    // Only NaN's magnitude carries into the sign's place, and f16's NaN needs one more bit set.
    const ValueId carry = builder.apply(bit_and, builder.apply(add, magnitude, 1), sign_bit(from));
    placed = builder.apply(bit_or, {placed, builder.apply(shl, carry, shift)});
  }
  const DType scaled = to == f16 ? f16 : f32;
  return builder.apply(mul, builder.cast(builder.bit_cast(placed, f16), scaled),
                       from_double(scaled, std::ldexp(1, float_format(f16).bias - format.bias)));
}

ValueId encode_minifloat(Builder& builder, ValueId value, DType to) {
  using enum Opcode;
  const FloatFormat format = float_format(to);
  const FloatFormat wide = float_format(f32);
  const unsigned shift = wide.fraction_bits - format.fraction_bits;
  const ValueId bits = builder.bit_cast(value, u32);
  const ValueId magnitude = builder.apply(bit_and, bits, sign_bit(f32) - 1);
  const ValueId clamped =
      builder.apply(min, magnitude, from_double(f32, to_double(to, format.highest)));

  const auto rebias = static_cast<std::uint64_t>(wide.bias - format.bias) << wide.fraction_bits;
  const ValueId is_odd = builder.apply(bit_and, builder.apply(shr, clamped, shift), 1);
  const ValueId nudged =
      builder.apply(add, clamped, (std::uint64_t{1} << (shift - 1)) - 1 - rebias);
  const ValueId normal = builder.apply(shr, builder.apply(add, {nudged, is_odd}), shift);

  // Floats of this size are as far apart as the subnormals, so the addition does the rounding.
  const std::uint64_t anchor =
      from_double(f32, std::ldexp(to_double(to, 1), static_cast<int>(wide.fraction_bits)));
  const ValueId sum = builder.apply(add, builder.bit_cast(clamped, f32), anchor);
  const ValueId subnormal = builder.apply(sub, builder.bit_cast(sum, u32), anchor);

  const ValueId is_subnormal =
      builder.apply(lt, clamped, from_double(f32, std::ldexp(1, 1 - format.bias)));
  const ValueId sign =
      builder.apply(bit_and, builder.apply(shr, bits, 32 - bits_of(to)), sign_bit(to));
  const ValueId number =
      builder.apply(bit_or, {sign, builder.apply(select, {is_subnormal, subnormal, normal})});
  const ValueId is_number = builder.apply(le, magnitude, wide.highest + 1);
  return builder.cast(
      builder.apply(select, {is_number, number, builder.constant(u32, sign_bit(to) - 1)}), u8);
}

// A code in the fraction of a float whose last place is 1 needs only a subtraction, which a GPU
// does far sooner than a conversion.
ValueId nibble_to_half(Builder& builder, ValueId code, DType from, DType to) {
  const std::uint64_t zero =
      from_double(to, 1U << float_format(to).fraction_bits) | lowest_integer(from);
  const ValueId biased = builder.apply(Opcode::bit_xor, builder.cast(code, u16), zero);
  return builder.apply(Opcode::sub, builder.bit_cast(biased, to), zero);
}

ValueId decode_nibble(Builder& builder, ValueId code, DType from) {
  if (from == u4) return code;
  return builder.apply(Opcode::sub, builder.apply(Opcode::bit_xor, builder.cast(code, i32), 8), 8);
}

ValueId encode_nibble(Builder& builder, ValueId value, DType to) {
  if (is_float(builder.dtype(value))) {
    value = builder.apply(Opcode::min, builder.cast(value, i32), highest_integer(to));
    value = builder.apply(Opcode::max, value, 0 - lowest_integer(to));
  }
  return builder.apply(Opcode::bit_and, builder.cast(value, u8), all_ones(to));
}

}  // namespace

void SmallNumberRewriter::rewrite(const Op& op) {
  const auto is_handled = [&](ValueId value) { return handles(value); };
  if (!op.blocks.empty() || (std::ranges::none_of(op.operands, is_handled) &&
                             std::ranges::none_of(op.results, is_handled)))
    return copy(op);
  if (op.code == Opcode::bit_cast)
    return bind(op.result(), bit_cast(mapped(op.operands[0]), source().dtype(op.result())));
  if (op.code == Opcode::cast) {
    const DType to = typed().dtype(op.result());
    const DType between = is_float(to) || is_float(typed().dtype(op.operands[0])) ? f32 : i32;
    const bool is_plain = !handles(op.operands[0]);
    return bind_from(op.result(),
                     is_plain ? mapped(op.operands[0])
                              : read_as(op.operands[0], handles(op.result()) ? between : to));
  }
  if (op.code == Opcode::print) {
    Values operands;
    for (const ValueId value : op.operands)
      operands.push_back(handles(value) ? read_as(value, widened(typed().dtype(value)))
                                        : mapped(value));
    return effect(op.code, operands, op.text);
  }
  const Form form = form_of(op.code);
  if (form != Form::arithmetic && form != Form::comparison && form != Form::simd &&
      form != Form::group)
    return copy(op);
  compute(op);
}

void SmallNumberRewriter::compute(const Op& op) {
  using enum Opcode;
  const DType own = typed().dtype(op.operands[0]);
  const ValueId code = this->bit_cast(mapped(op.operands[0]), u8);
  const auto as_result = [&](ValueId bits) {
    bind(op.result(), this->bit_cast(bits, source().dtype(op.result())));
  };
  // These keep an infinity, which a conversion would not.
  if (op.code == simd_shuffle) return as_result(apply(op.code, {code, mapped(op.operands[1])}));
  if (op.code == abs && is_float(own)) return as_result(apply(bit_and, code, sign_bit(own) - 1));
  if (op.code == neg && is_float(own)) return as_result(apply(bit_xor, code, sign_bit(own)));
  if (op.code == popcount) return as_result(apply(popcount, {code}));
  if (op.code == clz) return as_result(apply(sub, apply(clz, {code}), 8 - bits_of(own)));
  Values operands;
  for (const ValueId operand : op.operands) operands.push_back(read_as(operand, widened(own)));
  if (op.code == shl || op.code == shr) operands[1] = apply(bit_and, operands[1], bits_of(own) - 1);
  bind_from(op.result(), apply(op.code, operands));
}

ValueId SmallNumberRewriter::read_as(ValueId original, DType to) {
  const DType from = typed().dtype(original);
  if (settings_.converts_fp8) return cast(cast(mapped(original), f16), to);
  const ValueId code = bit_cast(mapped(original), u8);
  if (is_float(from)) return cast(decode_minifloat(*this, code, from, to), to);
  if (settings_.is_cuda && is_half(to)) return nibble_to_half(*this, code, from, to);
  return cast(decode_nibble(*this, code, from), to);
}

void SmallNumberRewriter::bind_from(ValueId result, ValueId number) {
  const DType to = typed().dtype(result);
  if (!handles(result)) return bind(result, number);
  if (!is_float(to)) return bind(result, encode_nibble(*this, number, to));
  const ValueId wide = on_way_to_narrow_float(*this, number);
  bind(result, settings_.converts_fp8
                   ? cast(wide, to)
                   : bit_cast(encode_minifloat(*this, wide, to), source().dtype(result)));
}

ValueId on_way_to_narrow_float(Builder& builder, ValueId number) {
  using enum Opcode;
  const ValueId nearest = builder.cast(number, f32);
  if (builder.dtype(number) != f64) return nearest;
  const ValueId back = builder.cast(nearest, f64);
  const ValueId bits = builder.bit_cast(nearest, u32);
  const ValueId has_grown =
      builder.apply(lt, {builder.apply(abs, {number}), builder.apply(abs, {back})});
  const ValueId truncated = builder.apply(select, {has_grown, builder.apply(sub, bits, 1), bits});
  return builder.bit_cast(builder.apply(select, {builder.apply(eq, {number, back}), bits,
                                                 builder.apply(bit_or, truncated, 1)}),
                          f32);
}

bool has_dtype(const Function& function, bool (*test)(DType)) {
  return std::ranges::any_of(function.values,
                             [&](const ValueInfo& value) { return test(value.type.dtype); });
}

Function expand_fp8(const Function& function, Target target, const CudaGpu& gpu) {
  const bool is_cuda = target == Target::cuda;
  return SmallNumberRewriter(function, function, {is_fp8, is_cuda, is_cuda && gpu.capability >= 89})
      .run();
}

}  // namespace iron::passes
