// Constants, and the ops on numbers that keep their dtype or compare them.
#include <numbers>

#include "compiler/ir/shapes/rearrange.h"
#include "compiler/triton/math/number.h"
#include "compiler/triton/signs.h"
#include "support/errors.h"
#include "support/parse.h"

namespace iron::triton {
namespace {

std::uint64_t literal_bits(const Operation& op, std::string_view text, DType dtype) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  const auto number = parse_number(text);
  if (!number) throw op.error("has a literal that is no number, nor a list of them");
  const bool is_pattern = !is_float(dtype) || text.starts_with("0x");
  return is_pattern ? number->bits(u64) : from_double(dtype, number->to_double());
}

// Triton's front end makes none of these, but folding may.
Value listed_constant(Importer& in, const Operation& op, std::string_view text) {
  constexpr std::uint32_t max_listed = 1024;
  const Type& type = op.last_type();
  const ir::Shape shape = shape_of(type.sides, op.line);
  std::string bare(text);
  std::erase_if(bare, [](char c) { return c == '[' || c == ']' || c == ' '; });
  const std::vector<std::string> literals = split(bare, ',');
  if (type.sides.empty() || literals.size() != shape.elements() || literals.size() > max_listed)
    throw op.error(formatted("needs a literal for each element, and at most {}", max_listed));
  const ValueId places = ir::axis_indices(in, ir::Shape::of({shape.elements()}), 0);
  ValueId all = in.constant(type.dtype, 0);
  for (std::size_t k = 0; k < literals.size(); ++k) {
    const ValueId one = in.constant(type.dtype, literal_bits(op, literals[k], type.dtype));
    all = in.apply(Opcode::select, {in.apply(Opcode::eq, places, k), one, all});
  }
  return in.tensor(ir::reshape(in, all, shape), type.sides);
}

void import_constant(Importer& in, const Operation& op) {
  std::string_view text = op.word(0);
  if (text.starts_with("dense<")) text = text.substr(6, text.size() - 7);
  const Type type = op.types.empty() ? Type{boolean} : op.last_type();
  if (text.starts_with('[')) return in.define(op, {listed_constant(in, op, text)});
  in.define(op,
            {in.tensor(in.constant(type.dtype, literal_bits(op, text, type.dtype)), type.sides)});
}

Rule computing(Opcode code, Sign sign = Sign::is_signed) {
  return [=](Importer& in, const Operation& op) {
    in.map_operands(op, ir::info(code).operands, [&](Values operands) {
      const DType own = in.dtype(operands[0]);
      if (own == boolean && ir::belongs_to(own, ir::info(code).dtypes))
        return in.apply(code, operands);
      for (ValueId& operand : operands) operand = read_as(in, operand, sign);
      return narrow_to(in, in.apply(code, operands), own);
    });
  };
}

// Iron takes a count modulo the width. On NVIDIA's GPUs, a greater one shifts every bit out.
Rule shifting(Opcode code, Sign sign) {
  return [=](Importer& in, const Operation& op) {
    in.map_operands(op, 2, [&](const Values& x) {
      const Number value(in, read_as(in, x[0], sign));
      const Number count(in, read_as(in, x[1], Sign::is_unsigned));
      const unsigned last = bit_width(value.dtype()) - 1;
      const Number shifted = value(code, Number(in, read_as(in, x[1], sign)));
      if (in.target().is_constant(x[1]) && in.target().bits(x[1]) <= last)
        return narrow_to(in, shifted.id(), in.dtype(x[0]));
      const bool keeps_sign = code == Opcode::shr && sign == Sign::is_signed;
      const Number emptied = keeps_sign ? value >> last : value.like(0);
      return narrow_to(in, where(count <= last, shifted, emptied).id(), in.dtype(x[0]));
    });
  };
}

// Triton's own back end has a quicker instruction for f32.
Rule approximating(Opcode exact, Opcode fast) {
  return [=](Importer& in, const Operation& op) {
    computing(op.last_type().dtype == f32 ? fast : exact)(in, op);
  };
}

void import_exp(Importer& in, const Operation& op) {
  in.map_operands(op, 1, [&](const Values& x) {
    if (in.dtype(x[0]) != f32) return in.apply(Opcode::exp, x);
    return in.apply(Opcode::exp2,
                    {in.apply(Opcode::mul, x[0], from_double(f32, std::numbers::log2e))});
  });
}

ValueId is_nan(Importer& in, ValueId value) { return in.apply(Opcode::ne, {value, value}); }

// Iron's `min` and `max` pass over a NaN.
ValueId keeping_nan(Importer& in, ValueId result, const Values& operands) {
  for (const ValueId operand : operands)
    result = in.apply(Opcode::select, {is_nan(in, operand), operand, result});
  return result;
}

Rule propagating_nan(Opcode code) {
  return [=](Importer& in, const Operation& op) {
    in.map_operands(op, 2, [&](const Values& x) { return keeping_nan(in, in.apply(code, x), x); });
  };
}

void import_clamp(Importer& in, const Operation& op) {
  in.map_operands(op, 3, [&](const Values& x) {
    const ValueId clamped = in.apply(Opcode::min, {in.apply(Opcode::max, {x[0], x[1]}), x[2]});
    return op.attribute("propagateNan") == "all" ? keeping_nan(in, clamped, x) : clamped;
  });
}

ValueId compare(Importer& in, const Operation& op, std::string_view relation, ValueId a,
                ValueId b) {
  if (relation == "eq" || relation == "ne") return in.apply(ir::opcode_named(relation), {a, b});
  if (relation == "lt" || relation == "le") return in.apply(ir::opcode_named(relation), {a, b});
  if (relation != "gt" && relation != "ge") throw op.error("has an unknown predicate");
  return in.apply(relation == "gt" ? Opcode::lt : Opcode::le, {b, a});
}

void import_integer_comparison(Importer& in, const Operation& op) {
  const std::string_view predicate = op.word(0);
  const Sign sign = predicate.starts_with('u') ? Sign::is_unsigned : Sign::is_signed;
  in.map_operands(op, 2, [&](const Values& x) {
    const ValueId a = read_as(in, x[0], sign);
    return compare(in, op, predicate.substr(predicate.size() == 3 ? 1 : 0), a,
                   read_as(in, x[1], sign));
  });
}

// A predicate that starts with "u" also holds if either is NaN. Of Iron's, only `ne` does.
void import_float_comparison(Importer& in, const Operation& op) {
  const std::string_view predicate = op.word(0);
  in.map_operands(op, 2, [&](const Values& x) {
    const bool holds_for_nan = predicate.starts_with('u');
    const std::string_view relation = predicate.substr(1);
    const bool is_only_order = predicate == "ord" || predicate == "uno";
    const ValueId related = is_only_order ? in.constant(boolean, holds_for_nan ? 0 : 1)
                                          : compare(in, op, relation, x[0], x[1]);
    if (!is_only_order && holds_for_nan == (relation == "ne")) return related;
    const ValueId has_nan = in.apply(Opcode::bit_or, {is_nan(in, x[0]), is_nan(in, x[1])});
    return in.apply(Opcode::select,
                    {has_nan, in.constant(boolean, holds_for_nan ? 1 : 0), related});
  });
}

Rule giving_position(Opcode code) {
  return [=](Importer& in, const Operation& op) {
    const std::size_t axis = std::string_view("xyz").find(op.word(0));
    if (axis == std::string_view::npos) throw op.error("needs x, y or z");
    in.define(op, {{in.cast(in.position(code, static_cast<unsigned>(axis)), i32)}});
  };
}

}  // namespace

Rules arithmetic_rules() {
  using enum Opcode;
  constexpr Sign without_sign = Sign::is_unsigned;
  return {{"arith.constant", import_constant},
          {"tt.get_program_id", giving_position(group_id)},
          {"tt.get_num_programs", giving_position(group_count)},
          {"arith.addi", computing(add)},
          {"arith.subi", computing(sub)},
          {"arith.muli", computing(mul)},
          {"arith.divsi", computing(div)},
          {"arith.divui", computing(div, without_sign)},
          {"arith.remsi", computing(rem)},
          {"arith.remui", computing(rem, without_sign)},
          {"arith.minsi", computing(min)},
          {"arith.minui", computing(min, without_sign)},
          {"arith.maxsi", computing(max)},
          {"arith.maxui", computing(max, without_sign)},
          {"arith.andi", computing(bit_and)},
          {"arith.ori", computing(bit_or)},
          {"arith.xori", computing(bit_xor)},
          {"arith.shli", shifting(shl, Sign::is_signed)},
          {"arith.shrsi", shifting(shr, Sign::is_signed)},
          {"arith.shrui", shifting(shr, without_sign)},
          {"tt.mulhiui", computing(mulhi, without_sign)},
          {"math.absi", computing(abs)},
          {"arith.cmpi", import_integer_comparison},
          {"arith.cmpf", import_float_comparison},
          {"arith.addf", computing(add)},
          {"arith.subf", computing(sub)},
          {"arith.mulf", computing(mul)},
          {"arith.divf", approximating(div, fast_div)},
          {"tt.approx_divf", approximating(div, fast_div)},
          {"tt.precise_divf", computing(div)},
          {"arith.remf", computing(fmod)},
          {"arith.negf", computing(neg)},
          {"arith.minnumf", computing(min)},
          {"arith.maxnumf", computing(max)},
          {"arith.minimumf", propagating_nan(min)},
          {"arith.maximumf", propagating_nan(max)},
          {"tt.clampf", import_clamp},
          {"math.absf", computing(abs)},
          {"math.fma", computing(fma)},
          {"math.floor", computing(floor)},
          {"math.ceil", computing(ceil)},
          {"math.sqrt", approximating(sqrt, fast_sqrt)},
          {"tt.precise_sqrt", computing(sqrt)},
          {"math.rsqrt", approximating(rsqrt, fast_rsqrt)},
          {"math.exp", import_exp},
          {"math.exp2", approximating(exp2, fast_exp2)},
          {"math.log", computing(log)},
          {"math.log2", computing(log2)},
          {"math.sin", computing(sin)},
          {"math.cos", computing(cos)},
          {"math.erf", computing(erf)}};
}

}  // namespace iron::triton
