// Calls to NVIDIA's library of maths.
#include "compiler/triton/importer.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

void import_libdevice_call(Importer& in, const Operation& op) {
  using enum Opcode;
  for (const Opcode code : {sqrt, rsqrt, floor, ceil,  trunc, rint, round, exp,  exp2,    expm1,
                            log,  log2,  log10, log1p, pow,   sin,  cos,   tan,  asin,    acos,
                            atan, atan2, sinh,  cosh,  tanh,  erf,  fma,   fmod, copysign}) {
    if (op.attribute("symbol") != formatted("__nv_{}f", ir::info(code).name)) continue;
    return in.map_operands(op, ir::info(code).operands,
                           [&](const Values& x) { return in.apply(code, x); });
  }
  throw op.error(formatted("calls {}, which is not supported", op.attribute("symbol")));
}

}  // namespace

Rules libdevice_rules() { return {{"tt.extern_elementwise", import_libdevice_call}}; }

}  // namespace iron::triton
