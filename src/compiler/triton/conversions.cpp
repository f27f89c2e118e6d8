// The ops that give numbers another dtype.
#include "compiler/triton/math/rounding.h"
#include "compiler/triton/signs.h"

namespace iron::triton {
namespace {

Rule converting(Sign from) {
  return [=](Importer& in, const Operation& op) {
    in.map_operands(op, 1, [&](const Values& x) {
      return narrow_to(in, read_as(in, x[0], from), op.last_type().dtype);
    });
  };
}

void import_float_to_unsigned(Importer& in, const Operation& op) {
  const DType to = op.last_type().dtype;
  in.map_operands(
      op, 1, [&](const Values& x) { return narrow_to(in, in.cast(x[0], unsigned_dtype(to)), to); });
}

void import_rounding(Importer& in, const Operation& op) {
  if (op.attribute("rounding") != "rtz") return converting(Sign::is_signed)(in, op);
  const DType to = op.last_type().dtype;
  in.map_operands(op, 1, [&](const Values& x) {
    const Number value(in, x[0]);
    const Number rounded = convert(value, to, Rounding::toward_zero);
    if (to != f8e5m2) return rounded.id();
    // Iron's conversion saturates, and the pattern after the greatest number is infinity.
    return (rounded.bits() + value.is_infinite().to(u8)).bits_as(to).id();
  });
}

}  // namespace

Rules conversion_rules() {
  return {{"arith.extsi", converting(Sign::is_signed)},
          {"arith.extui", converting(Sign::is_unsigned)},
          {"arith.trunci", converting(Sign::is_signed)},
          {"arith.extf", converting(Sign::is_signed)},
          {"arith.truncf", converting(Sign::is_signed)},
          {"arith.sitofp", converting(Sign::is_signed)},
          {"arith.uitofp", converting(Sign::is_unsigned)},
          {"arith.fptosi", converting(Sign::is_signed)},
          {"arith.fptoui", import_float_to_unsigned},
          {"tt.fp_to_fp", import_rounding}};
}

}  // namespace iron::triton
