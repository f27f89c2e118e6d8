// Pure ops on 32 lanes. `ir::evaluate` defines the exact ones, and the commonest have loops here.
#include <cmath>
#include <mutex>

#include "compiler/ir/evaluate.h"
#include "runtime/cuda_sim/steps.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::device::cuda_sim {
namespace {

using Word = std::uint64_t;

template <class T>
[[gnu::always_inline]] inline T from_word(Word word) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_bit_cast(float, static_cast<std::uint32_t>(word));
  } else if constexpr (std::is_same_v<T, double>) {
    return __builtin_bit_cast(double, word);
  } else {
    return static_cast<T>(word);
  }
}

template <class T>
[[gnu::always_inline]] inline Word to_word(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_bit_cast(std::uint32_t, value);
  } else if constexpr (std::is_same_v<T, double>) {
    return __builtin_bit_cast(Word, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? 1 : 0;
  } else {
    return static_cast<std::make_unsigned_t<T>>(value);
  }
}

// A function of the lanes' values `a`, `b` and `c`, as `T`s.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define IRON_LANEWISE(T, expression)                                                            \
  +[]([[maybe_unused]] const Instruction& instruction, Register& result, const Register& first, \
      const Register& second, const Register& third) {                                          \
    Register own; /* It aliases no operand, so the loop can be in vectors. */                   \
    Word* out = own.data();                                                                     \
    const Word* as = first.data();                                                              \
    const Word* bs = second.data();                                                             \
    const Word* cs = third.data();                                                              \
    for (unsigned lane = 0; lane < simd_size; ++lane) {                                         \
      [[maybe_unused]] const auto a = from_word<T>(as[lane]);                                   \
      [[maybe_unused]] const auto b = from_word<T>(bs[lane]);                                   \
      [[maybe_unused]] const auto c = from_word<T>(cs[lane]);                                   \
      out[lane] = to_word(expression);                                                          \
    }                                                                                           \
    result = own;                                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class T>
LaneFunction comparison_function(ir::Opcode code) {
  using enum ir::Opcode;
  switch (code) {
    case eq: return IRON_LANEWISE(T, a == b);
    case ne: return IRON_LANEWISE(T, a != b);
    case lt: return IRON_LANEWISE(T, a < b);
    case le: return IRON_LANEWISE(T, a <= b);
    default: return nullptr;
  }
}

template <class T>
std::make_unsigned_t<T> quotient(T a, T b) {
  using Bits = std::make_unsigned_t<T>;
  if (b == 0) return 0;
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 - static_cast<Bits>(a)
                                                        : static_cast<Bits>(a / b);
}

template <class T>
LaneFunction integer_function(ir::Opcode code) {
  using enum ir::Opcode;
  using Bits = std::make_unsigned_t<T>;
  switch (code) {
    case add: return IRON_LANEWISE(Bits, a + b);
    case sub: return IRON_LANEWISE(Bits, a - b);
    case mul: return IRON_LANEWISE(Bits, a * b);
    case div: return IRON_LANEWISE(T, quotient(a, b));
    case rem:
      return IRON_LANEWISE(T, static_cast<Bits>(a) - (quotient(a, b) * static_cast<Bits>(b)));
    case min: return IRON_LANEWISE(T, a < b ? a : b);
    case max: return IRON_LANEWISE(T, a < b ? b : a);
    case shl: return IRON_LANEWISE(Bits, a << (b % (8 * sizeof(T))));
    case shr: return IRON_LANEWISE(T, a >> (static_cast<Bits>(b) % (8 * sizeof(T))));
    default: return comparison_function<T>(code);
  }
}

// Only NaNs and ties take a branch, which random data would otherwise defeat.
template <class T>
[[gnu::always_inline]] inline T extreme(T a, T b, T usual, bool is_least) {
  if (std::islessgreater(a, b)) [[likely]]
    return usual;
  return std::isnan(b) || (a == b && std::signbit(a) == is_least) ? a : b;
}

template <class T>
LaneFunction float_function(ir::Opcode code) {
  using enum ir::Opcode;
  switch (code) {
    case add: return IRON_LANEWISE(T, a + b);
    case sub: return IRON_LANEWISE(T, a - b);
    case mul: return IRON_LANEWISE(T, a * b);
    case div: return IRON_LANEWISE(T, a / b);
    case neg: return IRON_LANEWISE(T, -a);
    case abs: return IRON_LANEWISE(T, std::abs(a));
    case min: return IRON_LANEWISE(T, extreme(a, b, a < b ? a : b, true));
    case max: return IRON_LANEWISE(T, extreme(a, b, a > b ? a : b, false));
    case sqrt: return IRON_LANEWISE(T, std::sqrt(a));
    case fma: return IRON_LANEWISE(T, std::fma(a, b, c));
    case exp: return IRON_LANEWISE(T, std::exp(a));
    case exp2: return IRON_LANEWISE(T, std::exp2(a));
    case expm1: return IRON_LANEWISE(T, std::expm1(a));
    case log: return IRON_LANEWISE(T, std::log(a));
    case log2: return IRON_LANEWISE(T, std::log2(a));
    case log10: return IRON_LANEWISE(T, std::log10(a));
    case log1p: return IRON_LANEWISE(T, std::log1p(a));
    case pow: return IRON_LANEWISE(T, std::pow(a, b));
    case sin: return IRON_LANEWISE(T, std::sin(a));
    case cos: return IRON_LANEWISE(T, std::cos(a));
    case tan: return IRON_LANEWISE(T, std::tan(a));
    case asin: return IRON_LANEWISE(T, std::asin(a));
    case acos: return IRON_LANEWISE(T, std::acos(a));
    case atan: return IRON_LANEWISE(T, std::atan(a));
    case atan2: return IRON_LANEWISE(T, std::atan2(a, b));
    case sinh: return IRON_LANEWISE(T, std::sinh(a));
    case cosh: return IRON_LANEWISE(T, std::cosh(a));
    case tanh: return IRON_LANEWISE(T, std::tanh(a));
    case erf: return IRON_LANEWISE(T, std::erf(a));
    default: return comparison_function<T>(code);
  }
}

Word permuted_bytes(Word a, Word b, Word selector) {
  const Word bytes = a | (b << 32);
  Word result = 0;
  for (unsigned k = 0; k < 4; ++k)
    result |= ((bytes >> (8 * ((selector >> (4 * k)) & 7))) & 0xFF) << (8 * k);
  return result;
}

Word rounded_pair(const Instruction& instruction, float low, float high) {
  const DType dtype = instruction.op->attributes.left_dtype;
  return from_double(dtype, low) | (from_double(dtype, high) << bits_of(dtype));
}

Word widened_pair(const Instruction& instruction, Word bytes) {
  const auto half = [&](unsigned shift) {
    return from_double(f16,
                       to_double(instruction.op->attributes.left_dtype, (bytes >> shift) & 0xFF));
  };
  return half(0) | (half(8) << 16);
}

Word on_halves(const Instruction& instruction, ir::Opcode code, Word a, Word b) {
  const DType dtype = instruction.op->attributes.left_dtype;
  const auto half = [&](unsigned shift) {
    return ir::evaluate(code, dtype, dtype, {(a >> shift) & 0xFFFF, (b >> shift) & 0xFFFF, 0})
               .value_or(0)
           << shift;
  };
  return half(0) | half(16);
}

Word fused_halves(const Instruction& instruction, Word a, Word b, Word c) {
  const DType dtype = instruction.op->attributes.left_dtype;
  const auto half = [&](unsigned shift) {
    const auto of = [&](Word word) { return to_double(dtype, (word >> shift) & 0xFFFF); };
    return from_double(dtype, (of(a) * of(b)) + of(c)) << shift;
  };
  return half(0) | half(16);
}

// These do not care what their operands' bits stand for.
LaneFunction bitwise_function(ir::Opcode code) {
  using enum ir::Opcode;
  switch (code) {
    case select: return IRON_LANEWISE(Word, a != 0 ? b : c);
    case bit_cast: return IRON_LANEWISE(Word, a);
    case bit_and: return IRON_LANEWISE(Word, a & b);
    case bit_or: return IRON_LANEWISE(Word, a | b);
    case bit_xor: return IRON_LANEWISE(Word, a ^ b);
    case permute_bytes: return IRON_LANEWISE(Word, permuted_bytes(a, b, c));
    case funnel_shift: return IRON_LANEWISE(Word, ((a | (b << 32)) >> (c % 32)) & 0xFFFFFFFF);
    case widen_fp8_pair: return IRON_LANEWISE(Word, widened_pair(instruction, a));
    case round_fp8_pair:
    case round_pair: return IRON_LANEWISE(float, rounded_pair(instruction, a, b));
    case pair_add: return IRON_LANEWISE(Word, on_halves(instruction, add, a, b));
    case pair_sub: return IRON_LANEWISE(Word, on_halves(instruction, sub, a, b));
    case pair_mul: return IRON_LANEWISE(Word, on_halves(instruction, mul, a, b));
    case pair_fma: return IRON_LANEWISE(Word, fused_halves(instruction, a, b, c));
    case pair_min: return IRON_LANEWISE(Word, on_halves(instruction, min, a, b));
    case pair_max: return IRON_LANEWISE(Word, on_halves(instruction, max, a, b));
    default: return nullptr;
  }
}

void convert_integers(const Instruction& instruction, Register& result, const Register& a,
                      const Register& /*b*/, const Register& /*c*/) {
  const Word sign = is_signed_integer(instruction.operand) ? sign_bit(instruction.operand) : 0;
  const Word kept = all_ones(instruction.result);
  Register own;
  for (unsigned lane = 0; lane < simd_size; ++lane) own[lane] = ((a[lane] ^ sign) - sign) & kept;
  result = own;
}

// An inactive lane's register may hold a wider value, from an earlier use.
void widen_floats(const Instruction& instruction, Register& result, const Register& a,
                  const Register& /*b*/, const Register& /*c*/) {
  const float* values = values_by_pattern(instruction.operand);
  const Word kept = all_ones(instruction.operand);
  for (unsigned lane = 0; lane < simd_size; ++lane) result[lane] = to_word(values[a[lane] & kept]);
}

void compute_in_f32(const Instruction& instruction, Register& result, const Register& a,
                    const Register& b, const Register& c) {
  std::array<Register, 3> wide;
  widen_floats(instruction, wide[0], a, a, a);
  widen_floats(instruction, wide[1], b, b, b);
  widen_floats(instruction, wide[2], c, c, c);
  float_function<float>(instruction.code)(instruction, result, wide[0], wide[1], wide[2]);
  if (instruction.result == boolean) return;
  for (Word& word : result) word = from_double(instruction.result, from_word<float>(word));
}

void evaluate_lanes(const Instruction& instruction, Register& result, const Register& a,
                    const Register& b, const Register& c) {
  const Word kept = all_ones(instruction.operand);
  for (unsigned lane = 0; lane < simd_size; ++lane) {
    result[lane] = ir::evaluate(instruction.code, instruction.operand, instruction.result,
                                {a[lane] & kept, b[lane] & kept, c[lane] & kept})
                       .value_or(0);
  }
}

LaneFunction quick_function(const Instruction& instruction) {
  const DType from = instruction.operand;
  if (instruction.code == ir::Opcode::cast) {
    if (is_integer(from) && is_integer(instruction.result)) return convert_integers;
    if (from == i32 && instruction.result == f32)
      return IRON_LANEWISE(std::int32_t, static_cast<float>(a));
    if (from == f32 && is_half(instruction.result))
      return IRON_LANEWISE(float, from_double(instruction.result, a));
    return is_float(from) && size_of(from) < 4 && instruction.result == f32 ? widen_floats
                                                                            : nullptr;
  }
  if (const LaneFunction function = bitwise_function(instruction.code)) return function;
  switch (from) {
    case f32: return float_function<float>(instruction.code);
    case f64: return float_function<double>(instruction.code);
    case u32: return integer_function<std::uint32_t>(instruction.code);
    case i32: return integer_function<std::int32_t>(instruction.code);
    case u64: return integer_function<std::uint64_t>(instruction.code);
    case i64: return integer_function<std::int64_t>(instruction.code);
    case f16:
    case bf16: return float_function<float>(instruction.code) != nullptr ? compute_in_f32 : nullptr;
    default: return nullptr;
  }
}

#undef IRON_LANEWISE

}  // namespace

LaneFunction lane_function_for(const Instruction& instruction) {
  if (const LaneFunction function = quick_function(instruction)) return function;
  if (ir::evaluate(instruction.code, instruction.operand, instruction.result, {}))
    return evaluate_lanes;
  throw internal_error("sim cannot compute {} of {}", ir::info(instruction.code).name,
                       to_string(instruction.operand));
}

const float* values_by_pattern(DType dtype) {
  struct Table {
    std::once_flag is_filled;
    std::vector<float> values;
  };
  static std::array<Table, 256> tables;
  Table& table = tables[static_cast<std::uint8_t>(dtype)];
  std::call_once(table.is_filled, [&] {
    for (Word bits = 0; bits <= all_ones(dtype); ++bits)
      table.values.push_back(static_cast<float>(to_double(dtype, bits)));
  });
  return table.values.data();
}

}  // namespace iron::device::cuda_sim
