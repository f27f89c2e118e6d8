// libdevice's functions of integers.
#include "compiler/triton/math/functions.h"

namespace iron::triton {
namespace {

using ir::Opcode;

// Swaps halves, then the halves of those, and so on.
Number reverse_bits(const Number& value) {
  Number x = value.bits();
  std::uint64_t low_parts = all_ones(x.dtype());
  for (unsigned width = bit_width(x.dtype()) / 2; width > 0; width /= 2) {
    low_parts ^= (low_parts << width) & all_ones(x.dtype());
    x = ((x >> width) & x.with_bits(low_parts)) | ((x & x.with_bits(low_parts)) << width);
  }
  return x;
}

Number first_set_bit(const Number& x) {
  return bit_width(x.dtype()) - (x.bits() & (0 - x.bits()))(Opcode::clz);
}

Number permute_bytes(const Numbers& x) {
  const Number bytes = (x[1].to(u64) << 32) | x[0].to(u32).to(u64);
  Number result = bytes.like(0);
  for (unsigned k = 0; k < 4; ++k) {
    const Number chosen = (x[2].to(u64) >> (4 * k)) & 7;
    result = result | (((bytes >> (chosen * 8)) & 255) << (8 * k));
  }
  return result;
}

// Those that also have an unsigned form.
MathFunctions signed_functions() {
  const MathFunction high_product = binary([](Number a, Number b) { return a(Opcode::mulhi, b); });
  return {{"mulhi", high_product},
          {"mul64hi", high_product},
          {"mul24", binary([](Number a, Number b) { return (a << 8 >> 8) * (b << 8 >> 8); })},
          {"hadd", binary([](Number a, Number b) { return (a & b) + ((a ^ b) >> 1); })},
          {"rhadd", binary([](Number a, Number b) { return (a | b) - ((a ^ b) >> 1); })},
          {"sad", {3, [](const Numbers& x) {
                     return x[0](Opcode::max, x[1]) - x[0](Opcode::min, x[1]) + x[2];
                   }}}};
}

}  // namespace

MathFunctions integer_functions() {
  MathFunctions all = signed_functions();
  for (const auto& entry : signed_functions()) {
    all['u' + entry.first] = {entry.second.operands, [compute = entry.second.compute](Numbers x) {
                                for (Number& operand : x) operand = operand.bits();
                                return compute(x);
                              }};
  }
  all["abs"] = all["llabs"] = unary(std::mem_fn(&Number::abs));
  all["clz"] = all["clzll"] = unary([](Number x) { return x.bits()(Opcode::clz); });
  all["popc"] = all["popcll"] = unary([](Number x) { return x.bits()(Opcode::popcount); });
  all["ffs"] = all["ffsll"] = unary(first_set_bit);
  all["brev"] = all["brevll"] = unary(reverse_bits);
  all["byte_perm"] = {3, permute_bytes};
  return all;
}

}  // namespace iron::triton
