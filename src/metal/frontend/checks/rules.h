// Metal's rules that C++ does not have. Each function reports a breach as an error.
#pragma once

namespace clang {
class ASTContext;
class Expr;
class FunctionDecl;
class ReturnStmt;
class VarDecl;
}  // namespace clang

namespace iron::metal {

/// Also takes the implicit initialiser from a `threadgroup` variable, so that nothing runs for it
void check_variable(clang::VarDecl& variable, const clang::FunctionDecl* function);

/// Check this node alone, and not its operands
void check_expression(const clang::ASTContext& ast, const clang::Expr& expression,
                      const clang::FunctionDecl* function);

void check_return(const clang::ASTContext& ast, const clang::ReturnStmt& statement);

}  // namespace iron::metal
