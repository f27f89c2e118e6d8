#include "compiler/scalar/widen.h"

#include "compiler/ir/rewriter.h"
#include "compiler/scalar/small_numbers.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;

DType stored_as(DType dtype) { return dtype == boolean ? u8 : dtype; }

class Widener : public Rewriter {
 public:
  using Rewriter::Rewriter;

  Function run() override {
    for (ValueId parameter = 0; source().is_parameter(parameter); ++parameter) {
      if (source().dtype(parameter) != boolean) continue;
      target().values[parameter].type.dtype = u8;
      if (source().space(parameter) == Space::none) bind(parameter, convert(parameter, boolean));
    }
    return Rewriter::run();
  }

 protected:
  void rewrite(const Op& op) override {
    const Form form = form_of(op.code);
    if (form == Form::tile_load || form == Form::tile_store) return rewrite_tile_access(op);
    switch (op.code) {
      case Opcode::cast:
        return bind(op.result(), convert(mapped(op.operands[0]), result_dtype(op)));
      case Opcode::alloc:
        return bind(op.result(), alloc({stored_as(result_dtype(op)), source().space(op.result())},
                                       op.attributes.length));
      case Opcode::load: return result_dtype(op) == boolean ? rewrite_load(op) : copy(op);
      case Opcode::store: return rewrite_store(op);
      case Opcode::print: return effect(op.code, widen(op.operands), op.text);
      default: return computes_narrowly(op) ? rewrite_computation(op) : copy(op);
    }
  }

 private:
  DType result_dtype(const Op& op) const { return source().dtype(op.result()); }

  bool computes_narrowly(const Op& op) const {
    const Form form = form_of(op.code);
    if (form != Form::arithmetic && form != Form::comparison && form != Form::simd &&
        form != Form::group)
      return false;
    const DType dtype = source().dtype(op.operands[0]);
    if (dtype == boolean) return form == Form::comparison || op.code == Opcode::simd_shuffle;
    return size_of(dtype) < 4;
  }

  ValueId convert(ValueId value, DType to) {
    const DType from = dtype(value);
    if (from == to) return value;
    if (from == boolean)
      return apply(Opcode::select, {value, constant(to, from_double(to, 1)), constant(to, 0)});
    if (is_fp8(from)) return cast(value, to);  // To f16, by an instruction.
    if (is_integer(from) && is_integer(to)) return cast(value, to);
    if (from == f64 && is_half(to)) return cast(on_way_to_narrow_float(*this, value), to);
    const ValueId wide = cast(value, widened(from));
    if (to == boolean) return apply(Opcode::ne, wide, 0);
    ValueId result = cast(wide, widened(to));
    if (is_integer(to) && size_of(to) < 4) {  // Saturate at the narrow type's own limits.
      result = apply(Opcode::min, result, highest_integer(to));
      if (is_signed_integer(to)) result = apply(Opcode::max, result, ~highest_integer(to));
    }
    return cast(result, to);
  }

  Values widen(const Values& source_values) {
    Values values = mapped(source_values);
    for (ValueId& value : values) value = convert(value, widened(dtype(value)));
    return values;
  }

  void rewrite_load(const Op& op) {
    const Values values = load(mapped(op.array()), mapped(op.index()), op.width(), op.attributes);
    for (std::size_t k = 0; k < values.size(); ++k)
      bind(op.results[k], convert(values[k], result_dtype(op)));
  }

  void rewrite_store(const Op& op) {
    Values values = mapped(op.stored());
    for (ValueId& value : values) value = convert(value, stored_as(dtype(value)));
    store(mapped(op.array()), mapped(op.index()), values, op.attributes);
  }

  // What is moved comes last in a load, and just before the mask in a store.
  void rewrite_tile_access(const Op& op) {
    if (source().dtype(op.array()) != boolean) return copy(op);
    Values operands = mapped(op.operands);
    ValueId& moved = operands[operands.size() - (op.results.empty() ? 2 : 1)];
    moved = convert(moved, u8);
    if (op.results.empty()) return effect(op.code, operands);
    bind(op.result(),
         convert(make_tile(op.code, operands, u8, source().shape(op.result())), boolean));
  }

  void rewrite_computation(const Op& op) {
    const DType narrow = source().dtype(op.operands[0]);
    Values operands = widen(op.operands);
    if (op.code == Opcode::shl || op.code == Opcode::shr) {
      operands[1] = apply(Opcode::bit_and, operands[1], bit_width(narrow) - 1);
    } else if (op.code == Opcode::popcount || op.code == Opcode::clz) {
      operands[0] = apply(Opcode::bit_and, operands[0], all_ones(narrow));
    }
    ValueId result = apply(op.code, operands);
    if (op.code == Opcode::clz) result = apply(Opcode::sub, result, 32 - bit_width(narrow));
    bind(op.result(), convert(result, result_dtype(op)));
  }
};

}  // namespace

Function widen_narrow_types(const Function& function) { return Widener(function).run(); }

}  // namespace iron::passes
