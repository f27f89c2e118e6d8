#include "compiler/ir/uniformity.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/ir/fixed_point.h"
#include "compiler/ir/walk.h"
#include "support/numbers.h"
#include "support/text.h"

namespace iron::ir {
namespace {

using Kind = Variation::Kind;

constexpr Variation varying{Kind::varying};
constexpr Variation uniform{Kind::linear};

unsigned zero_bits_of(std::uint64_t bits) { return static_cast<unsigned>(std::countr_zero(bits)); }

Variation linear(std::int64_t stride, unsigned zero_bits) {
  constexpr std::int64_t largest_stride = 1 << 20;  // So that products of strides cannot overflow.
  if (stride > largest_stride || stride < -largest_stride) return varying;
  return {Kind::linear, stride, std::min(zero_bits, 64U)};
}

Variation merge(const Variation& a, const Variation& b) {
  if (a.kind == Kind::unknown) return b;
  if (b.kind == Kind::unknown) return a;
  if (!a.is_linear() || !b.has_stride(a.stride)) return varying;
  return linear(a.stride, std::min(a.zero_bits, b.zero_bits));
}

}  // namespace

// A value only ever moves toward varying.
class UniformitySolver {
 public:
  UniformitySolver(const Function& function, const LaneModel& model, Uniformity& result)
      : function_(&function),
        model_(&model),
        result_(&result),
        definitions_(find_definitions(function)),
        rules_(function) {}

  void run() {
    for (ValueId value = 0; value < function_->values.size(); ++value) {
      if (function_->is_parameter(value)) update(value, uniform);
      if (function_->is_constant(value))
        update(value, linear(0, zero_bits_of(function_->bits(value))));
    }
    visit(function_->body);
    rules_.solve();
  }

 private:
  const Variation& of(ValueId value) const { return (*result_)[value]; }

  bool update(ValueId value, const Variation& variation) {
    const Variation merged = merge(of(value), variation);
    return std::exchange(result_->variations_[value], merged) != merged;
  }

  template <class Find>
  void add_rule(ValueId target, std::span<const ValueId> inputs, const Find& find) {
    rules_.add(target, inputs, [this, target, find] { return update(target, find()); });
  }

  void add_flow(ValueId target, ValueId from) {
    add_rule(target, Values{from}, [this, from] { return of(from); });
  }

  // A value that leaves a branch or a loop varies if the lanes took different paths.
  void add_exit(const Op& op, ValueId result, ValueId from) {
    Values inputs(op.controls().begin(), op.controls().end());
    inputs.push_back(from);
    add_rule(result, inputs,
             [this, &op, from] { return result_->diverges(op) ? varying : of(from); });
  }

  void visit(const Block& block) {
    for (const Op& op : block.ops) {
      if (model_->is_opaque && model_->is_opaque(op)) {
        for (const ValueId result : op.results) update(result, varying);
      }
      if (is_loop(op.code)) {
        visit_loop(op);
      } else if (!op.blocks.empty()) {
        visit_branches(op);
      } else {
        for (const ValueId result : op.results)
          add_rule(result, op.operands, [this, &op] { return transfer(op); });
      }
    }
  }

  void visit_branches(const Op& op) {
    for (const Block& arm : op.blocks) {
      visit(arm);
      for (std::size_t i = 0; i < op.results.size(); ++i)
        add_exit(op, op.results[i], arm.yields[i]);
    }
  }

  // Lanes that are still in a loop are all in the same round, so a carried value can stay uniform
  // inside it though the lanes leave with different results.
  void visit_loop(const Op& op) {
    const Block& body = op.blocks.front();
    if (op.code == Opcode::for_range)
      add_rule(body.arguments[0], op.controls(), [this, &op] { return of_counter(op); });
    for (std::size_t i = 0; i < op.results.size(); ++i) add_flow(op.carried()[i], op.initials()[i]);
    visit(body);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      add_flow(op.carried()[i], op.updates()[i]);
      add_exit(op, op.results[i], op.carried()[i]);
    }
  }

  Variation of_counter(const Op& loop) const {
    const Variation begin = of(loop.operands[0]);
    const Variation step = of(loop.operands[2]);
    const bool regular = begin.is_linear() && step.is_uniform();
    return regular ? merge(begin, linear(begin.stride, step.zero_bits)) : varying;
  }

  Variation transfer(const Op& op) const {
    const bool uniform_operands =
        std::ranges::all_of(op.operands, [&](ValueId value) { return of(value).is_uniform(); });
    switch (form_of(op.code)) {
      case Form::position: return of_position(op);
      case Form::alloc:
      case Form::tile:
      case Form::tile_load:
      case Form::tile_store:
      case Form::group: return uniform;
      case Form::intrinsic:
        // As in Triton, PTX is trusted to give the same results for the same operands.
        if (op.code == Opcode::inline_ptx) return uniform_operands ? uniform : varying;
        return op.code == Opcode::workspace ? uniform : varying;
      case Form::atomic: return varying;
      case Form::simd: return of_simd(op);
      case Form::load:
        return uniform_operands && function_->space(op.array()) != Space::local ? uniform : varying;
      default: break;
    }
    const Variation found = is_integer(function_->dtype(op.result())) ? of_integer(op) : varying;
    if (found.is_uniform()) return uniform_operands || model_->differences_cancel ? found : varying;
    return uniform_operands ? uniform : found;
  }

  Variation of_position(const Op& op) const {
    const bool within_simd_group = model_->lanes <= simd_size;
    switch (op.code) {
      case Opcode::thread_index: return linear(1, zero_bits_of(model_->lanes));
      case Opcode::lane_id: return within_simd_group ? linear(1, 0) : varying;
      case Opcode::simd_id: return within_simd_group ? uniform : varying;
      case Opcode::program_id:
      case Opcode::local_id: return op.attributes.axis == 0 ? linear(1, 0) : uniform;
      default: return uniform;
    }
  }

  Variation of_simd(const Op& op) const {
    if (model_->lanes > simd_size || op.code == Opcode::simd_prefix_exclusive_sum) return varying;
    return op.code != Opcode::simd_shuffle || of(op.operands[1]).is_uniform() ? uniform : varying;
  }

  Variation of_integer(const Op& op) const {
    if (op.operands.empty()) return varying;
    if (op.code == Opcode::select) {
      const bool chosen_alike = of(op.operands[0]).is_uniform();
      return chosen_alike ? merge(of(op.operands[1]), of(op.operands[2])) : varying;
    }
    const Variation a = of(op.operands.front());
    const Variation b = of(op.operands.back());
    if (!a.is_linear() || !b.is_linear()) return varying;
    switch (op.code) {
      case Opcode::add: return linear(a.stride + b.stride, std::min(a.zero_bits, b.zero_bits));
      case Opcode::sub: return linear(a.stride - b.stride, std::min(a.zero_bits, b.zero_bits));
      case Opcode::neg: return linear(-a.stride, a.zero_bits);
      case Opcode::mul: return of_product(op);
      case Opcode::cast:
      case Opcode::bit_cast: return of_conversion(op);
      default:
        return function_->is_constant(op.operands.back()) ? of_constant_operation(op) : varying;
    }
  }

  static Variation scaled(const Variation& value, std::int64_t factor) {
    if (!linear(factor, 0).is_linear() && value.stride != 0) return varying;
    return linear(value.stride * factor,
                  value.zero_bits + zero_bits_of(static_cast<std::uint64_t>(factor)));
  }

  Variation of_product(const Op& op) const {
    for (std::size_t side = 0; side < 2; ++side) {
      const ValueId factor = op.operands[side];
      if (!function_->is_constant(factor)) continue;
      return scaled(of(op.operands[1 - side]),
                    sign_extend(function_->dtype(factor), function_->bits(factor)));
    }
    const Variation a = of(op.operands[0]);
    const Variation b = of(op.operands[1]);
    return a.is_uniform() && b.is_uniform() ? linear(0, a.zero_bits + b.zero_bits) : varying;
  }

  // The size of the aligned power-of-two block that a whole run lies in, as a count of bits.
  std::optional<unsigned> enclosing_bits(const Variation& value) const {
    if (value.stride <= 0) return std::nullopt;
    const auto span = static_cast<std::uint64_t>(value.stride) * (model_->lanes - 1);
    const auto bits = static_cast<unsigned>(std::bit_width(span));
    return bits <= value.zero_bits && bits < 31 ? std::optional(bits) : std::nullopt;
  }

  Variation of_conversion(const Op& op) const {
    const DType from = function_->dtype(op.operands[0]);
    const DType to = function_->dtype(op.result());
    if (!is_integer(from) || size_of(from) < 4 || size_of(to) < 4) return varying;
    const Variation value = of(op.operands[0]);
    // Widening keeps the stride only if the narrow value cannot wrap within a run.
    const Op* definition = definitions_[op.operands[0]];
    const bool is_position = definition != nullptr && form_of(definition->code) == Form::position;
    const bool keeps = size_of(to) <= size_of(from) || value.is_uniform() || is_position ||
                       enclosing_bits(value).has_value();
    return keeps ? value : varying;
  }

  // Dividing a run that lies inside one aligned block gives one quotient, and a linear remainder.
  Variation of_constant_operation(const Op& op) const {
    const DType dtype = function_->dtype(op.result());
    const Variation value = of(op.operands[0]);
    const std::uint64_t operand = function_->bits(op.operands.back());
    const auto count = static_cast<unsigned>(operand % bit_width(dtype));
    if (op.code == Opcode::shl)
      return count < 31 ? scaled(value, std::int64_t{1} << count) : varying;

    const std::optional<unsigned> block = enclosing_bits(value);
    if (!block || is_signed_integer(dtype) || operand == 0) return varying;
    const unsigned divisor_bits = zero_bits_of(operand);
    switch (op.code) {
      case Opcode::shr: return count >= *block ? uniform : varying;
      case Opcode::div: return divisor_bits >= *block ? uniform : varying;
      case Opcode::rem: return divisor_bits >= *block ? linear(value.stride, *block) : varying;
      case Opcode::bit_and:
        if (divisor_bits >= *block) return uniform;
        return zero_bits_of(~operand) >= *block ? linear(value.stride, *block) : varying;
      default: return varying;
    }
  }

  const Function* function_;
  const LaneModel* model_;
  Uniformity* result_;
  std::vector<const Op*> definitions_;
  FixedPoint rules_;
};

Uniformity::Uniformity(const Function& function, const LaneModel& model)
    : variations_(function.values.size()) {
  UniformitySolver(function, model, *this).run();
}

bool Uniformity::diverges(const Op& op) const {
  return !std::ranges::all_of(op.controls(), [&](ValueId value) { return is_uniform(value); });
}

std::string to_string(const Variation& variation) {
  if (!variation.is_linear()) return "varying";
  if (variation.is_uniform()) return "uniform";
  return variation.stride == 1 ? "consecutive" : formatted("stride {}", variation.stride);
}

}  // namespace iron::ir
