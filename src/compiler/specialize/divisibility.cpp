#include "compiler/specialize/divisibility.h"

#include <algorithm>
#include <bit>

#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;

// Every cast between integers of 32 bits or more keeps this many.
constexpr unsigned max_zero_bits = 16;
constexpr unsigned max_counted_depth = 64;

}  // namespace

std::optional<Values> Divisibility::terms_of(ValueId value) const {
  using enum Opcode;
  if (const Op* loop = host_->loop_counted_by(value))
    return Values{loop->operands[0], loop->operands[2]};
  const Op* op = host_->definition(value);
  if (op == nullptr) return std::nullopt;
  if (op->code == select) return Values{op->operands[1], op->operands[2]};
  constexpr std::array linear{add, sub, neg, min, max, rem, bit_or, cast, broadcast, transpose};
  return std::ranges::count(linear, op->code) > 0 ? std::optional(op->operands) : std::nullopt;
}

std::optional<int> Divisibility::scaling_of(const Op& op) const {
  const Function& source = host_->source();
  if (op.operands.size() != 2 || !source.is_constant(op.operands[1])) return std::nullopt;
  const std::uint64_t operand = source.bits(op.operands[1]);
  if (op.code == Opcode::div && std::has_single_bit(operand)) return -std::countr_zero(operand);
  const auto places = static_cast<int>(operand % bit_width(source.dtype(op.result())));
  if (op.code == Opcode::shl) return places;
  return op.code == Opcode::shr ? std::optional(-places) : std::nullopt;
}

unsigned Divisibility::count(ValueId value, unsigned most, unsigned depth) {
  if (!counts_.contains(value)) {
    const unsigned found = std::min(count_anew(value, depth + 1), max_zero_bits);
    counts_[value] = found;
  }
  return std::min(counts_[value], most);
}

unsigned Divisibility::count_anew(ValueId value, unsigned depth) {
  const DType dtype = host_->source().dtype(value);
  if (!is_integer(dtype) || size_of(dtype) < 4 || depth > max_counted_depth) return 0;
  if (host_->is_from_scalars(value)) {
    const Range range = host_->assumer().range((*host_)(value));
    const auto bits = static_cast<std::uint64_t>(range.low);
    return range.is_point() ? static_cast<unsigned>(std::countr_zero(bits)) : 0;
  }
  const auto of = [&](ValueId operand) { return count(operand, max_zero_bits, depth); };
  if (const auto terms = terms_of(value)) {
    unsigned least = max_zero_bits;
    for (const ValueId term : *terms) least = std::min(least, of(term));
    return least;
  }
  const Op* op = host_->definition(value);
  if (op == nullptr) return 0;
  if (op->code == Opcode::mul) return of(op->operands[0]) + of(op->operands[1]);
  if (op->code == Opcode::bit_and) return std::max(of(op->operands[0]), of(op->operands[1]));
  const auto scaling = scaling_of(*op);
  return scaling
             ? static_cast<unsigned>(std::max(static_cast<int>(of(op->operands[0])) + *scaling, 0))
             : 0;
}

// A factor that costs no new assumption comes first, and then the later one, which in
// `row * stride` is the one that must be round anyway.
bool Divisibility::assume_of_factors(const Op& op, unsigned bits) {
  const auto for_nothing = [&](ValueId factor) {
    return host_->source().is_constant(factor) ? zero_bits(factor, bits) : assumed_[factor];
  };
  ValueId first = op.operands[1];
  ValueId second = op.operands[0];
  const bool is_product = op.code == Opcode::mul;
  if (for_nothing(second) >= bits || (!is_product && zero_bits(first, bits) < bits))
    std::swap(first, second);
  const unsigned own = zero_bits(first, bits);
  return assume(first, own) && assume(second, bits - own);
}

bool Divisibility::assume(ValueId value, unsigned bits) {
  if (bits <= assumed_[value]) return true;
  if (zero_bits(value, bits) < bits) return false;
  const Op* op = host_->definition(value);
  bool holds = false;
  if (host_->is_from_scalars(value)) {
    holds = host_->assumer().assume(((*host_)(value) & ((1U << bits) - 1)).equals(0));
  } else if (const auto terms = terms_of(value)) {
    holds = std::ranges::all_of(*terms, [&](ValueId term) { return assume(term, bits); });
  } else if (const auto scaling = scaling_of(*op)) {
    holds = assume(op->operands[0],
                   static_cast<unsigned>(std::max(static_cast<int>(bits) - *scaling, 0)));
  } else {
    holds = assume_of_factors(*op, bits);
  }
  if (holds) assumed_[value] = bits;
  return holds;
}

}  // namespace iron::passes
