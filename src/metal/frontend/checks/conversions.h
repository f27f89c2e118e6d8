// The implicit conversions that C++ and Iron's library allow, and Metal does not.
#pragma once

namespace clang {
class ASTContext;
class Expr;
}  // namespace clang

namespace iron::metal {

/// Check this node alone, and not its operands
void check_conversions(const clang::ASTContext& ast, const clang::Expr& expression);

}  // namespace iron::metal
