#include "harness/ship/launcher/checks.h"

#include <array>
#include <ranges>

#include "compiler/emit/code_writer.h"
#include "harness/ship/launcher/spelling.h"
#include "support/errors.h"
#include "support/numbers.h"

namespace iron::runner::launcher {
namespace {

using ir::Opcode;
using passes::LaunchCheck;
using Operands = std::array<std::string, 3>;

std::string word(std::uint64_t bits) { return formatted("UINT64_C({:#x})", bits); }

std::string sign_of(DType dtype) { return is_signed_integer(dtype) ? word(sign_bit(dtype)) : "0"; }

std::string value_of(DType dtype, const std::string& bits) {
  return formatted("iron_{}_value({})", to_string(dtype), bits);
}

std::string as_word(DType dtype, const std::string& value) {
  if (is_float(dtype)) return formatted("iron_{}_bits({})", to_string(dtype), value);
  return formatted("(({}) & {})", value, word(all_ones(dtype)));
}

std::string integer_op(Opcode code, DType dtype, const Operands& operands) {
  const auto& [a, b, c] = operands;
  const std::string sign = sign_of(dtype);
  switch (code) {
    case Opcode::add: return formatted("{} + {}", a, b);
    case Opcode::sub: return formatted("{} - {}", a, b);
    case Opcode::mul: return formatted("{} * {}", a, b);
    case Opcode::mulhi:
      return formatted("iron_mulhi({}, {}, {}, {})", a, b, bit_width(dtype), sign);
    case Opcode::neg: return "0 - " + a;
    case Opcode::abs: return formatted("iron_abs({}, {})", a, sign);
    case Opcode::div:
    case Opcode::rem:
    case Opcode::min:
    case Opcode::max: return formatted("iron_{}({}, {}, {})", info(code).name, a, b, sign);
    case Opcode::shl: return formatted("{} << {} % {}", a, b, bit_width(dtype));
    case Opcode::shr: return formatted("iron_shr({}, {} % {}, {})", a, b, bit_width(dtype), sign);
    case Opcode::bit_and: return formatted("{} & {}", a, b);
    case Opcode::bit_or: return formatted("{} | {}", a, b);
    case Opcode::bit_xor: return formatted("{} ^ {}", a, b);
    case Opcode::bit_not: return '~' + a;
    case Opcode::popcount: return formatted("iron_popcount({})", a);
    case Opcode::clz: return formatted("iron_clz({}, {})", a, bit_width(dtype));
    case Opcode::eq: return formatted("({} ^ {}) == 0", a, b);
    case Opcode::ne: return formatted("({} ^ {}) != 0", a, b);
    case Opcode::lt: return formatted("iron_less({}, {}, {})", a, b, sign);
    case Opcode::le: return formatted("!iron_less({}, {}, {})", b, a, sign);
    default: throw internal_error("a launcher has no {}", info(code).name);
  }
}

std::string float_op(Opcode code, const std::vector<std::string>& values) {
  switch (code) {
    case Opcode::add: return join(values, " + ");
    case Opcode::sub: return join(values, " - ");
    case Opcode::mul: return join(values, " * ");
    case Opcode::div: return join(values, " / ");
    case Opcode::neg: return '-' + values[0];
    case Opcode::abs: return formatted("fabsf({})", values[0]);
    case Opcode::rsqrt: return formatted("1 / sqrtf({})", values[0]);
    case Opcode::min:
    case Opcode::max: return formatted("iron_float_{}({})", info(code).name, join(values));
    case Opcode::eq: return formatted("iron_float_equal({})", join(values));
    case Opcode::ne: return formatted("!iron_float_equal({})", join(values));
    case Opcode::lt: return join(values, " < ");
    case Opcode::le: return join(values, " <= ");
    default: return formatted("{}f({})", info(code).name, join(values));
  }
}

std::string conversion(DType from, DType to, const std::string& a) {
  if (!is_float(from)) {
    if (to == boolean) return a + " != 0";
    return as_word(to, formatted("iron_{}({}, {})", is_float(to) ? "integer_value" : "extend", a,
                                 sign_of(from)));
  }
  const std::string value = value_of(from, a);
  if (to == boolean) return formatted("!iron_float_equal({}, 0)", value);
  if (is_float(to)) return as_word(to, value);
  return as_word(
      to, formatted("iron_saturate({}, {}, {})", value, word(highest_integer(to)), sign_of(to)));
}

std::string name_of(ir::ValueId value) { return formatted("v{}", value); }

// C compilers warn of a variable that is never read.
std::vector<bool> values_read(const ir::Function& function,
                              const std::vector<LaunchCheck>& checks) {
  std::vector<bool> is_read(function.values.size());
  for (const LaunchCheck& check : checks) is_read[check.reached] = is_read[check.value] = true;
  for (const ir::Op& op : function.body.ops | std::views::reverse) {
    if (!is_read[op.result()]) continue;
    for (const ir::ValueId operand : op.operands) is_read[operand] = true;
  }
  return is_read;
}

void print_check(const LaunchCheck& check, const ir::Function& function, emit::CodeWriter& out) {
  const std::string site = formatted("{}: {}", to_string(check.line), function.name);
  if (check.kind == LaunchCheck::Kind::condition) {
    out.open("if ({} != 0 && {} == 0)", name_of(check.reached), name_of(check.value));
    out.line("return iron_fail(error, IRON_REFUSED, \"%s\", {});",
             literal(formatted("{} refuses this launch: {}", site, check.message)));
  } else {
    out.open("if ({} != 0 && iron_check_access({}, {}, arguments[{}].length, {}, {}, {}, error))",
             name_of(check.reached), literal(site), literal(function.parameters[check.tensor].name),
             check.tensor, name_of(check.value), sign_of(function.dtype(check.value)), check.width);
    out.line("return IRON_BAD_BUFFER;");
  }
  out.close();
}

}  // namespace

std::string expression_in_c(const ir::Function& function, const ir::Op& op) {
  const ir::Form form = form_of(op.code);
  if (form == ir::Form::position) {
    const bool has_axis = op.code != Opcode::lane_id && op.code != Opcode::simd_id;
    return formatted("thread->{}{}", info(op.code).name,
                     has_axis ? formatted("[{}]", op.attributes.axis) : "");
  }
  Operands operands;
  for (std::size_t k = 0; k < op.operands.size(); ++k) operands.at(k) = name_of(op.operands[k]);
  const DType from = function.dtype(op.operands.back());
  const DType to = function.dtype(op.result());
  if (form == ir::Form::select)
    return formatted("{} != 0 ? {} : {}", operands[0], operands[1], operands[2]);
  if (form == ir::Form::conversion)
    return op.code == Opcode::cast ? conversion(from, to, operands[0]) : operands[0];
  // An infinity of fp8 would saturate on its way back from f32.
  if (is_minifloat(from) && op.code == Opcode::neg)
    return formatted("{} ^ {}", operands[0], word(sign_bit(from)));
  if (is_minifloat(from) && op.code == Opcode::abs)
    return formatted("{} & {}", operands[0], word(sign_bit(from) - 1));
  std::vector<std::string> values;
  for (const ir::ValueId operand : op.operands) values.push_back(value_of(from, name_of(operand)));
  const std::string result =
      is_float(from) ? float_op(op.code, values) : integer_op(op.code, from, operands);
  return form == ir::Form::comparison ? formatted("({}) ? 1u : 0u", result) : as_word(to, result);
}

std::string check_function(const passes::LaunchChecks& checks, const abi::LaunchPlan& plan) {
  const ir::Function& function = checks.function;
  std::vector<LaunchCheck> needed = checks.checks;
  std::erase_if(needed, [&](const LaunchCheck& check) {
    return check.kind == LaunchCheck::Kind::condition ? function.equals(check.value, 1)
                                                      : !plan.parameters[check.tensor].is_used;
  });
  if (needed.empty()) return "";

  emit::CodeWriter out;
  out.open(
      "static int iron_check(const iron_thread* thread, const iron_argument* arguments, iron_error* error)");
  const std::vector<bool> is_read = values_read(function, needed);
  const auto define = [&](ir::ValueId value, const std::string& text) {
    if (is_read[value]) out.line("const uint64_t {} = {};", name_of(value), text);
  };
  for (ir::ValueId id = 0; id < function.values.size(); ++id) {
    if (function.is_parameter(id)) define(id, formatted("arguments[{}].word", id));
    if (function.is_constant(id)) define(id, word(function.bits(id)));
  }
  for (const ir::Op& op : function.body.ops) define(op.result(), expression_in_c(function, op));
  out.line("(void)thread, (void)arguments;");
  for (const LaunchCheck& check : needed) print_check(check, function, out);
  out.line("return IRON_OK;");
  out.close("\n");
  return out.text();
}

std::string formula_in_c(const abi::Formula& formula) {
  using Kind = abi::Formula::Kind;
  if (formula.kind == Kind::constant) return word(formula.value);
  if (formula.kind == Kind::parameter)
    return as_word(u32, formatted("arguments[{}].word", formula.value));
  constexpr std::array codes{Opcode::add, Opcode::sub, Opcode::mul, Opcode::div,
                             Opcode::rem, Opcode::min, Opcode::max};
  const Opcode code =
      codes.at(static_cast<std::size_t>(formula.kind) - static_cast<std::size_t>(Kind::add));
  return as_word(
      u32, integer_op(code, u32,
                      {formula_in_c(formula.operands[0]), formula_in_c(formula.operands[1])}));
}

}  // namespace iron::runner::launcher
