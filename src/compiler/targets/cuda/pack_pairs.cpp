#include "compiler/targets/cuda/pack_pairs.h"

#include <bit>
#include <map>
#include <tuple>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/walk.h"
#include "compiler/scalar/integer.h"
#include "compiler/targets/cuda/pass_in_pairs.h"
#include "support/numbers.h"

namespace iron::passes {
namespace {

using namespace ir;

constexpr unsigned half_bits = 16;
constexpr unsigned max_pairing_depth = 48;

// Some bits of a value, from `shift` up.
struct Field {
  ValueId value;
  unsigned shift = 0;

  auto operator<=>(const Field&) const = default;
};

// An integer that is `bits` of a field, with or without a sign.
struct SmallInteger {
  ValueId value;
  unsigned bits;
  bool is_signed;
};

// A multiply-add that is rounded once can differ from one that goes through f32, so it takes fast
// maths.
std::optional<Opcode> paired(Opcode code, bool fast_math) {
  switch (code) {
    case Opcode::fma: return fast_math ? std::optional(Opcode::pair_fma) : std::nullopt;
    case Opcode::add: return Opcode::pair_add;
    case Opcode::sub: return Opcode::pair_sub;
    case Opcode::mul: return Opcode::pair_mul;
    case Opcode::min: return Opcode::pair_min;
    case Opcode::max: return Opcode::pair_max;
    default: return std::nullopt;
  }
}

class PairPacker : public Rewriter {
 public:
  explicit PairPacker(const Function& function)
      : Rewriter(function), definitions_(find_definitions(function)) {}

 protected:
  void rewrite_ops(std::span<const Op> ops) override {
    known_.clear();
    Rewriter::rewrite_ops(ops);
    known_.clear();
  }

  void rewrite(const Op& op) override {
    for (std::size_t side = 0; op.code == Opcode::bit_or && side < 2; ++side) {
      const Op* raised = defined_by(op.operands[side], Opcode::shl);
      if (raised == nullptr || !source().equals(raised->operands[1], half_bits)) continue;
      const auto low = extended_half(op.operands[1 - side]);
      const auto high = extended_half(raised->operands[0]);
      if (low && high) return bind(op.result(), pair({*low}, {*high}, half_bits, 0).id());
    }
    const auto bytes = op.code == Opcode::bit_or ? rounded_bytes(op) : std::nullopt;
    bytes ? bind(op.result(), bytes->id()) : copy(op);
  }

 private:
  const Op* defined_by(ValueId value, Opcode code) const {
    const Op* op = definitions_[value];
    return op != nullptr && op->code == code ? op : nullptr;
  }

  unsigned width_of(ValueId value) const { return bit_width(source().dtype(value)); }
  Integer twice(std::uint64_t bits) { return number(*this, (bits & 0xFFFF) * 0x10001); }

  std::optional<ValueId> extended_half(ValueId word) const {
    const Op* op = defined_by(word, Opcode::cast);
    const bool extends =
        op != nullptr && source().type(word) == Type{u32} && source().dtype(op->operands[0]) == u16;
    return extends ? std::optional(op->operands[0]) : std::nullopt;
  }

  // Returns the cast from f32 that a word is, once that is shifted left by some bits.
  const Op* rounded_byte(ValueId word, unsigned shift) const {
    if (const Op* raised = defined_by(word, Opcode::shl); shift != 0)
      return raised != nullptr && source().equals(raised->operands[1], shift)
                 ? rounded_byte(raised->operands[0], 0)
                 : nullptr;
    const Op* extension = defined_by(word, Opcode::cast);
    if (extension == nullptr || source().dtype(word) != u32 ||
        source().dtype(extension->operands[0]) != u8)
      return nullptr;
    const Field field = origin({word}, 8);
    const Op* op = defined_by(field.value, Opcode::cast);
    return op != nullptr && is_fp8(source().dtype(field.value)) &&
                   source().dtype(op->operands[0]) == f32
               ? op
               : nullptr;
  }

  // Of an op that adds the second byte of a word to its first, or the fourth to the first three.
  std::optional<Integer> rounded_bytes(const Op& op) {
    const Op* before = defined_by(op.operands[0], Opcode::bit_or);
    const unsigned shift = before != nullptr ? half_bits : 0;
    const Op* low = rounded_byte(before != nullptr ? before->operands[1] : op.operands[0], shift);
    const Op* high = rounded_byte(op.operands[1], shift + 8);
    if (low == nullptr || high == nullptr ||
        source().dtype(low->result()) != source().dtype(high->result()))
      return std::nullopt;
    const Integer bytes(
        *this, apply(Opcode::round_fp8_pair, {mapped(low->operands[0]), mapped(high->operands[0])},
                     u32, {.left_dtype = source().dtype(low->result())}));
    return before != nullptr ? Integer(*this, mapped(before->operands[0])) | (bytes << half_bits)
                             : bytes;
  }

  std::optional<unsigned> shift_of(const Op& op) const {
    const ValueId count = op.operands.back();
    const bool shifts = (op.code == Opcode::shl || op.code == Opcode::shr) &&
                        source().is_constant(count) && source().bits(count) < width_of(count);
    return shifts ? std::optional(static_cast<unsigned>(source().bits(count))) : std::nullopt;
  }

  // Looks through what only moves the bits that are wanted.
  Field origin(Field field, unsigned bits) const {
    for (const Op* op = definitions_[field.value]; op != nullptr && is_elementwise(op->code);
         op = definitions_[field.value]) {
      const ValueId operand = op->operands[0];
      const bool keeps = op->code == Opcode::bit_cast ||
                         (op->code == Opcode::cast && is_integer(source().dtype(operand)) &&
                          is_integer(source().dtype(field.value)));
      const auto count = shift_of(*op);
      if (!keeps && (!count || (op->code == Opcode::shl && *count > field.shift))) break;
      const unsigned shift = op->code == Opcode::shl ? field.shift - count.value_or(0)
                                                     : field.shift + count.value_or(0);
      if (shift + bits > width_of(operand) || field.shift + bits > width_of(field.value)) break;
      field = {operand, shift};
    }
    return field;
  }

  // Returns a word whose halves hold the two fields in their lowest `bits`, and anything above
  // those.
  Integer pair(Field low, Field high, unsigned bits, unsigned depth) {
    low = origin(low, bits);
    high = origin(high, bits);
    const auto key = std::tuple(low, high, bits);
    if (known_.contains(key)) return {*this, known_[key]};
    const auto found =
        depth < max_pairing_depth ? computed(low, high, bits, depth + 1) : std::nullopt;
    return {*this, known_[key] = (found ? *found : gathered(low, high, bits)).id()};
  }

  std::optional<Integer> computed(Field low, Field high, unsigned bits, unsigned depth) {
    if (source().is_constant(low.value) && source().is_constant(high.value))
      return number(*this, (source().bits(low.value) >> low.shift & 0xFFFF) |
                               (source().bits(high.value) >> high.shift << half_bits));
    const Op* a = definitions_[low.value];
    const Op* b = definitions_[high.value];
    if (a == nullptr || b == nullptr || a->code != b->code ||
        source().dtype(low.value) != source().dtype(high.value))
      return std::nullopt;
    const DType own = source().dtype(low.value);
    if (a->code == Opcode::cast && is_half(own) && low.shift + high.shift == 0 &&
        source().dtype(a->operands[0]) == f32 && source().dtype(b->operands[0]) == f32)
      return rounded(a->operands[0], b->operands[0], own, depth);
    const DType from = a->code == Opcode::cast ? source().dtype(a->operands[0]) : own;
    if (own == f16 && is_fp8(from) && from == source().dtype(b->operands[0]) &&
        low.shift + high.shift == 0) {
      const ValueId bytes =
          apply(Opcode::permute_bytes, {pair({a->operands[0]}, {b->operands[0]}, 8, depth).id(),
                                        constant(u32, 0), constant(u32, 0x20)});
      return Integer(*this, apply(Opcode::widen_fp8_pair, {bytes}, u32, {.left_dtype = from}));
    }
    if (own == u16 && from == u8 && from == source().dtype(b->operands[0]) &&
        low.shift + high.shift == 0)
      return pair({a->operands[0]}, {b->operands[0]}, 8, depth) & twice(0xFF);
    if ((a->code != Opcode::bit_and && a->code != Opcode::bit_or && a->code != Opcode::bit_xor) ||
        own == boolean)
      return std::nullopt;
    const auto operand = [&](std::size_t side, unsigned wanted) {
      return pair({a->operands[side], low.shift}, {b->operands[side], high.shift}, wanted, depth)
          .id();
    };
    const ValueId second = operand(1, bits);
    if (a->code == Opcode::bit_and && target().is_constant(second)) {
      const std::uint64_t mask = target().bits(second);
      bits = std::clamp(static_cast<unsigned>(std::bit_width((mask | mask >> half_bits) & 0xFFFF)),
                        1U, bits);
    }
    return Integer(*this, apply(a->code, {operand(0, bits), second}));
  }

  bool is_whole_bytes(ValueId count) const {
    const Op* op = definitions_[count];
    if (op == nullptr || op->operands.empty()) return false;
    if (op->code == Opcode::cast) return is_whole_bytes(op->operands[0]);
    const ValueId last = op->operands.back();
    return source().is_constant(last) &&
           ((op->code == Opcode::mul && source().bits(last) % 8 == 0) ||
            (op->code == Opcode::shl && source().bits(last) == 3));
  }

  // Returns a byte of a word with zeros above it, in one instruction even if threads choose it.
  Integer byte_at(Field field) {
    Integer word(*this, mapped(field.value));
    Integer place = number(*this, field.shift / 8);
    const Op* op = defined_by(field.value, Opcode::shr);
    if (op != nullptr && field.shift == 0 && source().dtype(field.value) == u32 &&
        is_whole_bytes(op->operands[1])) {
      word = {*this, mapped(op->operands[0])};
      place = Integer(*this, mapped(op->operands[1])).to(u32) / 8 % 4;
    }
    return {*this, apply(Opcode::permute_bytes,
                         {word.to(u32).id(), constant(u32, 0), (place | 0x4440).id()})};
  }

  Integer gathered(Field low, Field high, unsigned bits) {
    // A product parts the halves of a byte, and does so off the unit that shifts and masks.
    if (low.value == high.value && low.shift % 8 == 0 && high.shift == low.shift + 4 && bits <= 4 &&
        is_integer(source().dtype(low.value)) && width_of(low.value) <= 32)
      return byte_at(low) * 0x1001;
    const auto word_of = [&](Field& field, unsigned shift) {
      Integer word(*this, mapped(field.value));
      if (is_float(dtype(word.id())))
        word = {*this, bit_cast(word.id(), unsigned_dtype(dtype(word.id())))};
      if (width_of(field.value) == 64) word = word >> std::exchange(field.shift, 0);
      return word.to(u32) >> std::min(shift, field.shift);
    };
    if (low.value == high.value && high.shift == low.shift + half_bits && width_of(low.value) == 32)
      return word_of(low, low.shift);
    const bool shifts_after = low.shift % 8 == high.shift % 8 &&
                              (low.shift % 8) + bits <= half_bits && width_of(low.value) < 64 &&
                              width_of(high.value) < 64;
    const Integer a = word_of(low, shifts_after ? 0 : low.shift % 8);
    const Integer b = word_of(high, shifts_after ? 0 : high.shift % 8);
    const auto bytes_from = [](unsigned byte) { return byte | std::min(byte + 1, byte | 3) << 4; };
    const ValueId selector =
        constant(u32, bytes_from(low.shift / 8) | bytes_from(4 + (high.shift / 8)) << 8);
    const Integer word(*this, apply(Opcode::permute_bytes, {a.id(), b.id(), selector}));
    return shifts_after ? word >> (low.shift % 8) : word;
  }

  std::optional<SmallInteger> small_integer(ValueId value) const {
    const Op* op = definitions_[value];
    const bool is_signed = is_signed_integer(source().dtype(value));
    if (!is_integer(source().dtype(value))) return std::nullopt;
    if (width_of(value) == 8) return SmallInteger{value, 8, is_signed};
    if (op == nullptr || !is_elementwise(op->code)) return std::nullopt;
    if (op->code == Opcode::bit_and && source().is_constant(op->operands[1]))
      return SmallInteger{
          value, static_cast<unsigned>(std::bit_width(source().bits(op->operands[1]))), false};
    if (const auto count = shift_of(*op); count && op->code == Opcode::shr)
      return SmallInteger{value, width_of(value) - *count, is_signed};
    const auto inner = op->code == Opcode::cast ? small_integer(op->operands[0]) : std::nullopt;
    return inner && (is_signed || !inner->is_signed) ? inner : std::nullopt;
  }

  // Returns two f32 as 16-bit floats, if neither changes and that is cheaper than converting them.
  std::optional<Integer> narrowed(ValueId low, ValueId high, DType half, unsigned depth) {
    if (source().is_constant(low) && source().is_constant(high)) {
      const auto bits_for = [&](ValueId value) {
        return from_double(half, to_double(f32, source().bits(value)));
      };
      const auto is_exact = [&](ValueId value) {
        return from_double(f32, to_double(half, bits_for(value))) == source().bits(value);
      };
      return is_exact(low) && is_exact(high)
                 ? std::optional(number(*this, bits_for(low) | bits_for(high) << half_bits))
                 : std::nullopt;
    }
    const Op* a = defined_by(low, Opcode::cast);
    const Op* b = defined_by(high, Opcode::cast);
    if (a == nullptr || b == nullptr) return std::nullopt;
    if (source().dtype(a->operands[0]) == half && source().dtype(b->operands[0]) == half)
      return pair({a->operands[0]}, {b->operands[0]}, half_bits, depth);

    // An integer that is put in the fraction of a power of two has been added to that.
    const auto x = small_integer(a->operands[0]);
    const auto y = small_integer(b->operands[0]);
    const unsigned fraction_bits = half == f16 ? 10 : 7;
    if (!x || !y || x->bits != y->bits || x->is_signed != y->is_signed || x->bits == 0 ||
        x->bits > fraction_bits)
      return std::nullopt;
    const Integer base =
        twice(from_double(half, 1U << fraction_bits) | (x->is_signed ? 1U << (x->bits - 1) : 0));
    const Integer biased =
        (pair({x->value}, {y->value}, x->bits, depth) & twice((1U << x->bits) - 1)) ^ base;
    return Integer(*this,
                   apply(Opcode::pair_sub, {biased.id(), base.id()}, u32, {.left_dtype = half}));
  }

  // f32 has over twice the digits of a 16-bit float, so a sum or a product that is rounded to the
  // one and then the other is the same as if it were rounded once.
  Integer rounded(ValueId low, ValueId high, DType half, unsigned depth) {
    if (const auto exact = narrowed(low, high, half, depth)) return *exact;
    const Op* a = definitions_[low];
    const Op* b = definitions_[high];
    if (const auto code = a != nullptr && b != nullptr && a->code == b->code
                              ? paired(a->code, source().fast_math)
                              : std::nullopt) {
      Values operands;
      for (std::size_t k = 0; k < a->operands.size() && k == operands.size(); ++k) {
        if (const auto pair = narrowed(a->operands[k], b->operands[k], half, depth))
          operands.push_back(pair->id());
      }
      if (operands.size() == a->operands.size())
        return {*this, apply(*code, operands, u32, {.left_dtype = half})};
    }
    return {*this,
            apply(Opcode::round_pair, {mapped(low), mapped(high)}, u32, {.left_dtype = half})};
  }

  std::vector<const Op*> definitions_;
  std::map<std::tuple<Field, Field, unsigned>, ValueId> known_;  // In the block at hand.
};

}  // namespace

Function pack_pairs(const Function& function) {
  const Function passed = pass_in_pairs(function);
  return PairPacker(passed).run();
}

}  // namespace iron::passes
