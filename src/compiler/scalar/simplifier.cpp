#include "compiler/scalar/simplifier.h"

#include "compiler/ir/evaluate.h"
#include "support/numbers.h"

namespace iron::passes {

using ir::Form;
using ir::Opcode;
using ir::ValueId;
using ir::Values;

namespace {

// Whether `x op constant` is x, for every x.
bool is_neutral(Opcode code, DType dtype, std::uint64_t constant) {
  using enum Opcode;
  if (is_minifloat(dtype)) return false;  // Any arithmetic saturates an infinity.
  switch (code) {
    case add: return constant == identity_of(add, dtype);  // For floats that is -0, and not 0.
    case mul:
    case div: return constant == identity_of(mul, dtype);
    case sub:
    case bit_or:
    case bit_xor: return constant == 0;
    case shl:
    case shr: return constant % bit_width(dtype) == 0;
    case bit_and: return constant == all_ones(dtype);
    default: return false;
  }
}

}  // namespace

ValueId Simplifier::make(Opcode code, Values operands) {
  const DType result = function().dtype(operands.back());
  return make(code, std::move(operands), result);
}

ValueId Simplifier::make(Opcode code, Values operands, DType result) {
  // A rule could answer with an operand or a constant, which need not have the result's shape.
  if (builder_->common_shape(operands).rows != 0) return builder_->apply(code, operands, result);
  if (is_commutative(code) && function().is_constant(operands[0]))
    std::swap(operands[0], operands[1]);
  const ValueId first = operands.front();
  const ValueId last = operands.back();

  Found found = computed(code, operands, result);
  if (found) return *found;
  if (code == Opcode::select) {
    found = selection(first, operands[1], last);
  } else if (form_of(code) == Form::conversion) {
    found = conversion(code, first, result);
  } else if (form_of(code) == Form::comparison) {
    found = comparison(code, first, last);
  } else if (operands.size() == 1) {
    found = inversion(code, first);
  } else if (operands.size() == 2) {
    found = function().is_constant(last) ? with_constant(code, first, last)
                                         : with_variables(code, first, last);
  }
  if (found) return *found;

  const ValueId value = builder_->apply(code, operands, result);
  definitions_.resize(function().values.size());
  definitions_[value] = {code, std::move(operands)};
  return value;
}

const Values* Simplifier::match(ValueId value, Opcode code) const {
  if (value >= definitions_.size()) return nullptr;
  const std::optional<Definition>& found = definitions_[value];
  return found && found->code == code ? &found->operands : nullptr;
}

Simplifier::Found Simplifier::computed(Opcode code, const Values& operands, DType result) {
  std::array<ir::Bits, 3> bits{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!function().is_constant(operands[i])) return std::nullopt;
    bits.at(i) = function().bits(operands[i]);
  }
  const auto value = ir::evaluate(code, function().dtype(operands.back()), result, bits);
  return value ? Found(builder_->constant(result, *value)) : std::nullopt;
}

Simplifier::Found Simplifier::selection(ValueId condition, ValueId a, ValueId b) {
  if (a == b || function().equals(condition, 1)) return a;
  if (function().equals(condition, 0)) return b;
  if (const Values* inverted = match(condition, Opcode::bit_not))
    return make(Opcode::select, {(*inverted)[0], b, a});
  if (function().dtype(a) != boolean) return std::nullopt;
  if (function().equals(a, 1)) return make(Opcode::bit_or, {condition, b});
  if (function().equals(b, 0)) return make(Opcode::bit_and, {condition, a});
  if (function().equals(a, 0))
    return make(Opcode::bit_and, {make(Opcode::bit_not, {condition}), b});
  return std::nullopt;
}

Simplifier::Found Simplifier::conversion(Opcode code, ValueId value, DType to) {
  const DType from = function().dtype(value);
  if (from == to) return value;
  const Values* inner = match(value, code);
  if (inner == nullptr || function().dtype(inner->front()) != to) return std::nullopt;
  const bool lossless = code == Opcode::bit_cast || (from == f32 && is_half(to)) ||
                        (is_integer(from) && is_integer(to) && bits_of(from) >= bits_of(to));
  return lossless ? Found(inner->front()) : std::nullopt;
}

Simplifier::Found Simplifier::inversion(Opcode code, ValueId value) {
  if (code != Opcode::bit_not && code != Opcode::neg) return std::nullopt;
  if (const Values* inner = match(value, code)) return inner->front();
  if (const Values* equal = match(value, Opcode::eq)) return make(Opcode::ne, *equal, boolean);
  if (const Values* unequal = match(value, Opcode::ne)) return make(Opcode::eq, *unequal, boolean);
  for (const Opcode order : {Opcode::lt, Opcode::le}) {
    const Values* sides = match(value, order);
    if (sides == nullptr || is_float(function().dtype(sides->front())))
      continue;  // NaN is unordered.
    return make(order == Opcode::lt ? Opcode::le : Opcode::lt, {sides->back(), sides->front()},
                boolean);
  }
  return std::nullopt;
}

Simplifier::Found Simplifier::comparison(Opcode code, ValueId a, ValueId b) {
  const DType dtype = function().dtype(a);
  if (is_float(dtype)) return std::nullopt;
  if (a == b) return builder_->constant(boolean, code == Opcode::eq || code == Opcode::le ? 1 : 0);
  if (code == Opcode::lt && function().equals(b, lowest_integer(dtype)))
    return builder_->constant(boolean, 0);
  const bool is_above_lowest = code == Opcode::lt && positive_.contains(b);
  if ((code == Opcode::le || is_above_lowest) && function().equals(a, lowest_integer(dtype)))
    return builder_->constant(boolean, 1);
  return std::nullopt;
}

Simplifier::Found Simplifier::with_constant(Opcode code, ValueId value, ValueId constant) {
  using enum Opcode;
  const DType dtype = function().dtype(value);
  const std::uint64_t bits = function().bits(constant);
  if (is_neutral(code, dtype, bits)) return value;
  if (is_float(dtype)) return std::nullopt;  // Not even x * 0 is known, since x may be NaN.

  if (code == sub) return make(add, {value, builder_->constant(dtype, 0 - bits)});
  if ((code == mul || code == bit_and) && bits == 0) return constant;
  if (code == bit_or && bits == all_ones(dtype)) return constant;
  if (code == rem && bits == 1) return builder_->constant(dtype, 0);

  const bool is_associative = code == add || code == mul || code == min || code == max ||
                              code == bit_and || code == bit_or || code == bit_xor;
  const Values* inner = is_associative ? match(value, code) : nullptr;
  if (inner == nullptr || !function().is_constant(inner->back())) return std::nullopt;
  return make(code, {inner->front(), make(code, {inner->back(), constant})});
}

Simplifier::Found Simplifier::with_variables(Opcode code, ValueId a, ValueId b) {
  using enum Opcode;
  if (is_float(function().dtype(a))) return std::nullopt;
  if (a == b && (code == sub || code == bit_xor)) return builder_->constant_like(a, 0);
  if (a == b && (code == bit_and || code == bit_or || code == min || code == max)) return a;
  if (const Values* sum = code == sub ? match(a, add) : nullptr) {
    if (sum->front() == b) return sum->back();
    if (sum->back() == b) return sum->front();
  }
  if (code != add) return std::nullopt;
  const Found whole = rejoined(a, b);
  return whole ? whole : rejoined(b, a);
}

// x / n * n + x % n is x. This is how `group_id * group_size + local_id` becomes `program_id`.
Simplifier::Found Simplifier::rejoined(ValueId product, ValueId remainder) const {
  const Values* factors = match(product, Opcode::mul);
  const Values* divided = match(remainder, Opcode::rem);
  if (factors == nullptr || divided == nullptr || factors->back() != divided->back())
    return std::nullopt;
  const Values* quotient = match(factors->front(), Opcode::div);
  return quotient != nullptr && *quotient == *divided ? Found(divided->front()) : std::nullopt;
}

}  // namespace iron::passes
