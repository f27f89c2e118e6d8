#include "compiler/ir/ops.h"

#include <array>
#include <limits>
#include <unordered_map>

#include "support/errors.h"
#include "support/numbers.h"

namespace iron::ir {
namespace {

constexpr std::array table{
#define IRON_OP(name, form, operands, dtypes) \
  OpInfo{#name, Form::form, operands, DTypeClass::dtypes},
#include "compiler/ir/ops.def"
#undef IRON_OP
};

}  // namespace

const OpInfo& info(Opcode code) { return table[static_cast<std::size_t>(code)]; }

Opcode opcode_named(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, Opcode> codes;
    for (std::size_t i = 0; i < table.size(); ++i) codes[table[i].name] = static_cast<Opcode>(i);
    return codes;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) throw internal_error("no op is named '{}'", name);
  return found->second;
}

bool belongs_to(DType dtype, DTypeClass dtypes) {
  switch (dtypes) {
    case DTypeClass::numbers: return dtype != boolean;
    case DTypeClass::floats: return is_float(dtype);
    case DTypeClass::integers: return is_integer(dtype);
    case DTypeClass::booleans: return dtype == boolean;
    case DTypeClass::bits: return !is_float(dtype);
    case DTypeClass::words: return size_of(dtype) >= 4;
    case DTypeClass::any: break;
  }
  return true;
}

bool is_commutative(Opcode code) {
  using enum Opcode;
  return code == add || code == mul || code == mulhi || code == min || code == max ||
         code == bit_and || code == bit_or || code == bit_xor || code == eq || code == ne;
}

Opcode exact_kin(Opcode code) {
  using enum Opcode;
  switch (code) {
    case fast_div: return div;
    case fast_sqrt: return sqrt;
    case fast_rsqrt: return rsqrt;
    case fast_exp2: return exp2;
    default: return code;
  }
}

DType widened(DType dtype) {
  if (size_of(dtype) >= 4) return dtype;
  if (is_float(dtype)) return f32;
  return is_signed_integer(dtype) ? i32 : u32;
}

Opcode combiner_of(Opcode collective) {
  using enum Opcode;
  if (collective == simd_max || collective == group_max || collective == tile_max) return max;
  if (collective == simd_min || collective == group_min || collective == tile_min) return min;
  return collective == simd_product ? mul : add;
}

std::uint64_t identity_of(Opcode combiner, DType dtype) {
  if (combiner == Opcode::add) return from_double(dtype, -0.0);
  if (combiner == Opcode::mul) return from_double(dtype, 1);
  if (is_float(dtype)) return from_double(dtype, std::numeric_limits<double>::quiet_NaN());
  return combiner == Opcode::max ? lowest_integer(dtype) : highest_integer(dtype);
}

}  // namespace iron::ir
