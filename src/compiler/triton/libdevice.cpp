// Calls to NVIDIA's library of maths, and the author's own PTX.
#include "compiler/scalar/inline_ptx.h"
#include "compiler/triton/importer.h"
#include "compiler/triton/math/functions.h"
#include "compiler/triton/pointers.h"
#include "support/errors.h"

namespace iron::triton {
namespace {

void import_libdevice_call(Importer& in, const Operation& op) {
  const MathFunction* function = find_libdevice_function(op.attribute("symbol"));
  if (function == nullptr)
    throw op.error(formatted("calls {}, which is not supported", op.attribute("symbol")));
  in.map_operands(op, function->operands, [&](const Values& ids) {
    if (function->needs_floats && !is_float(in.dtype(ids[0]))) throw op.error("needs floats");
    Numbers operands;
    for (const ValueId id : ids) operands.emplace_back(in, id);
    return function->compute(operands).to(op.last_type().dtype).id();
  });
}

// It runs for every element, even one that repeats: it may have effects, or mix those of a pack.
void import_inline_assembly(Importer& in, const Operation& op) {
  if (op.strings.empty() || op.results.empty()) throw op.error("lacks its text or a result");
  const Sides& sides = op.last_type().sides;
  // This is how Triton 3.6 writes the hints for a dependent launch, which Iron arranges itself.
  if (op.strings[0].starts_with("griddepcontrol.") && op.strings[0].ends_with("// dummy $0"))
    return in.define(op, {in.tensor(in.constant(op.last_type().dtype, 0), sides)});
  Values operands;
  for (const Value& operand : in.operands(op)) {
    if (operand.sides != sides) throw op.error("has operands of different shapes");
    operands.push_back(in.whole(operand.pointer ? addresses_of(in, operand) : operand));
  }
  std::vector<DType> dtypes;
  for (std::size_t k = 0; k < op.results.size(); ++k) {
    const Type& type = op.type(operands.size() + k);
    if (type.is_pointer) throw op.error("cannot give pointers: give integers, and convert them");
    dtypes.push_back(type.dtype);
  }
  const passes::InlinePtx ptx{op.strings[0], std::string(op.attribute("constraints")),
                              op.natural("packed_element"), op.attribute("pure") == "true"};
  std::vector<Value> results;
  for (const ValueId id :
       passes::add_inline_ptx(in, ptx, operands, dtypes, shape_of(sides, op.line)))
    results.push_back(in.tensor(id, sides));
  in.define(op, results);
}

}  // namespace

Rules libdevice_rules() {
  return {{"tt.extern_elementwise", import_libdevice_call},
          {"tt.elementwise_inline_asm", import_inline_assembly}};
}

}  // namespace iron::triton
