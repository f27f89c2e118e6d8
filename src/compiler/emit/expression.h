// C-family expressions, with no more parentheses than a reader wants.
#pragma once

#include <iron/dtype.h>

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/ops.h"

namespace iron::emit {

enum class Precedence : std::uint8_t {
  primary,
  unary,
  product,
  sum,
  conjunction,
  disjunction,
  other
};

struct Expression {
  std::string text;
  Precedence precedence = Precedence::primary;

  /// Return the text, in parentheses if it binds less tightly than `needed`
  std::string within(Precedence needed) const {
    return precedence > needed ? "(" + text + ")" : text;
  }
};

using Expressions = std::vector<Expression>;

Expression call(std::string_view function, const Expressions& arguments);
Expression infix(const Expression& left, std::string_view symbol, const Expression& right);
Expression prefix(std::string_view symbol, const Expression& operand);

/// Return the name that every prelude gives a dtype
std::string type_name(DType dtype);

/// Return a constant that has exactly this dtype
Expression literal(DType dtype, std::uint64_t bits);

/// Return the C operator for an op, or "" if it needs a function to be defined for every input
std::string_view operator_for(ir::Opcode code, DType dtype);

}  // namespace iron::emit
