#include "dsl/run_time_bounds.h"

#include <optional>

#include "dsl/assertion.h"
#include "dsl/provenance.h"
#include "ir/rewriter.h"
#include "ir/tiles.h"
#include "ir/walk.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::dsl {
namespace {

using namespace ir;

class Resolver : public Rewriter {
 public:
  explicit Resolver(const Function& function)
      : Rewriter(function),
        definitions_(find_definitions(function)),
        provenance_(find_provenance(function)) {}

  bool changes(const Op& op) const {
    const auto is_wide = [&](ValueId size) { return wide_size(size).has_value(); };
    return (has_window(op.code) && std::ranges::any_of(op.operands, is_wide)) ||
           (has_run_time_step(op) && (may_count_down(op) || provenance_[op.operands[2]].data));
  }

 protected:
  void rewrite(const Op& op) override {
    if (!changes(op)) return copy(op);
    op.code == Opcode::for_range ? rewrite_range(op) : rewrite_view(op);
  }

 private:
  const Op* defined_by(Opcode code, ValueId value) const {
    const Op* op = definitions_[value];
    return op != nullptr && op->code == code ? op : nullptr;
  }

  // Returns the 64-bit value that a view's size or stride is saturated from.
  std::optional<ValueId> wide_size(ValueId size) const {
    const Op* narrowing = defined_by(Opcode::cast, size);
    const Op* saturation =
        narrowing != nullptr ? defined_by(Opcode::min, narrowing->operands[0]) : nullptr;
    if (saturation == nullptr || !source().equals(saturation->operands[1], past_any_view))
      return std::nullopt;
    return saturation->operands[0];
  }

  void rewrite_view(const Op& op) {
    const std::string rule =
        formatted("a view's sizes and strides are from 0 to {}", max_view_size);
    Values operands = mapped(op.operands);
    for (std::size_t k = Window::first_size; k < Window::first_corner; ++k) {
      const std::optional<ValueId> whole = wide_size(op.operands[k]);
      if (!whole) continue;
      if (provenance_[*whole].data) {
        trap_if(*this, apply(Opcode::eq, operands[k], past_any_view), rule);
      } else if (!provenance_[*whole].position) {
        // A plain cast leaves it a formula of scalars, which TMA needs.
        effect(Opcode::require, {apply(Opcode::le, cast(mapped(*whole), i64), max_view_size)},
               rule);
        operands[k] = cast(mapped(*whole), u32);
      }
    }
    if (op.results.empty()) return effect(op.code, operands);
    bind(op.result(),
         make_tile(op.code, operands, source().dtype(op.result()), source().shape(op.result())));
  }

  // Tracing ends such a range at `select(0 < step, end, begin)`.
  bool has_run_time_step(const Op& op) const {
    if (op.code != Opcode::for_range) return false;
    const Op* end = defined_by(Opcode::select, op.operands[1]);
    const Op* advances = end != nullptr ? defined_by(Opcode::lt, end->operands[0]) : nullptr;
    return advances != nullptr && advances->operands[1] == op.operands[2];
  }

  bool is_never_negative(ValueId value, unsigned depth = 4) const {
    const DType own = source().dtype(value);
    if (source().is_constant(value)) return to_double(own, source().bits(value)) >= 0;
    const Op* op = definitions_[value];
    if (op == nullptr || depth == 0) return false;
    if (form_of(op->code) == Form::position) return true;
    const bool keeps_sign = op->code == Opcode::cast || op->code == Opcode::add ||
                            op->code == Opcode::mul || op->code == Opcode::div;
    return keeps_sign && std::ranges::all_of(op->operands, [&](ValueId operand) {
             return is_never_negative(operand, depth - 1);
           });
  }

  bool may_count_down(const Op& range) const {
    const ValueId step = range.operands[2];
    if (is_signed_integer(source().dtype(step))) return !is_never_negative(step);
    if (defined_by(Opcode::neg, step) != nullptr) {
      throw error_at(
          range.line,
          "this range counts in {}, so its step cannot be negated: cast its bounds to a signed dtype",
          to_string(source().dtype(step)));
    }
    return false;
  }

  // Inverting every bit reverses the order of integers, and turns `i - step` into `~i + step`.
  void rewrite_range(const Op& op) {
    ValueId step = mapped(op.operands[2]);
    const ValueId sign = may_count_down(op) ? apply(Opcode::shr, step, bit_width(dtype(step)) - 1)
                                            : constant_like(step, 0);
    const auto mirrored = [&](ValueId value) { return apply(Opcode::bit_xor, {value, sign}); };
    const ValueId begin = mirrored(mapped(op.operands[0]));
    const ValueId end = mirrored(mapped(definitions_[op.operands[1]]->operands[1]));
    step = apply(Opcode::sub, {mirrored(step), sign});

    const ValueId advances = apply(Opcode::lt, {constant_like(step, 0), step});
    if (provenance_[op.operands[2]].data) {
      const ValueId stalls = apply(Opcode::bit_not, {advances});
      trap_if(*this, apply(Opcode::bit_and, {stalls, apply(Opcode::lt, {begin, end})}),
              "the step of this range is 0");
    }
    for_range(
        begin, apply(Opcode::select, {advances, end, begin}), step, {},
        [&](const Values& counter) { return inline_block(op.blocks[0], {mirrored(counter[0])}); });
  }

  std::vector<const Op*> definitions_;
  std::vector<Provenance> provenance_;
};

}  // namespace

Function resolve_run_time_bounds(Function function) {
  Resolver resolver(function);
  if (!any_op(function.body, [&](const Op& op) { return resolver.changes(op); })) return function;
  return resolver.run();
}

}  // namespace iron::dsl
