#include "compiler/emit/expression.h"

#include <cmath>

#include "support/numbers.h"
#include "support/text.h"

namespace iron::emit {

Expression call(std::string_view function, const Expressions& arguments) {
  std::vector<std::string> texts;
  for (const Expression& argument : arguments) texts.push_back(argument.text);
  return {formatted("{}({})", function, join(texts))};
}

Expression infix(const Expression& left, std::string_view symbol, const Expression& right) {
  const auto joined = [&](Precedence of_left, Precedence of_right, Precedence own) {
    return Expression{formatted("{} {} {}", left.within(of_left), symbol, right.within(of_right)),
                      own};
  };
  using enum Precedence;
  if (symbol == "*" || symbol == "/" || symbol == "%") return joined(product, unary, product);
  if (symbol == "+" || symbol == "-") return joined(sum, product, sum);
  if (symbol == "&&" || symbol == "||") {
    const Precedence own = symbol == "&&" ? conjunction : disjunction;
    return joined(left.precedence == own ? own : unary, unary, own);
  }
  const bool compares = symbol == "<" || symbol.ends_with('=');
  return compares ? joined(sum, sum, other) : joined(unary, unary, other);
}

Expression prefix(std::string_view symbol, const Expression& operand) {
  return {std::string(symbol) + operand.within(Precedence::primary), Precedence::unary};
}

std::string type_name(DType dtype) {
  return dtype == boolean ? "bool" : std::string(to_string(dtype));
}

Expression literal(DType dtype, std::uint64_t bits) {
  const std::string digits = number_text(dtype, bits);
  const Precedence sign = digits.starts_with('-') ? Precedence::unary : Precedence::primary;
  if ((dtype == f32 || dtype == f64) && std::isfinite(to_double(dtype, bits))) {
    const bool is_whole = digits.find_first_of(".e") == std::string::npos;
    return {formatted("{}{}{}", digits, is_whole ? ".0" : "", dtype == f32 ? "f" : ""), sign};
  }
  if (is_float(dtype)) {
    return {formatted("bit_cast<{}>({}({:#x}) /* {} */)", type_name(dtype),
                      type_name(unsigned_dtype(dtype)), bits, digits)};
  }
  // The most negative integer has no literal of its own type.
  if (is_signed_integer(dtype) && bits == sign_bit(dtype))
    return {formatted("{}({:#x}u)", type_name(dtype), bits)};
  if (dtype == u32) return {bits >> 31 != 0 ? formatted("{:#x}u", bits) : digits + "u"};
  if (dtype == i32 || dtype == boolean) return {digits, sign};
  return {formatted("{}({}{})", type_name(dtype), digits, dtype == u64 ? "u" : "")};
}

std::string_view operator_for(ir::Opcode code, DType dtype) {
  using enum ir::Opcode;
  const bool overflows = is_signed_integer(dtype);
  switch (code) {
    case add: return overflows ? "" : "+";
    case sub:
    case neg: return overflows ? "" : "-";
    case mul: return overflows ? "" : "*";
    case div: return is_float(dtype) ? "/" : "";
    case shl: return overflows ? "" : "<<";
    case shr: return ">>";
    case bit_and: return dtype == boolean ? "&&" : "&";
    case bit_or: return dtype == boolean ? "||" : "|";
    case bit_xor: return dtype == boolean ? "!=" : "^";
    case bit_not: return dtype == boolean ? "!" : "~";
    case eq: return "==";
    case ne: return "!=";
    case lt: return "<";
    case le: return "<=";
    default: return "";
  }
}

}  // namespace iron::emit
