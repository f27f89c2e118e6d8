#pragma once

namespace clang {
class ASTContext;
class Expr;
class VarDecl;
}  // namespace clang

namespace iron::metal {

/// Return a literal to put in place of a constant expression that clang would get wrong, or null
///
/// A shift past the width, or a float that its integer cannot hold, would be poison before the
/// lowering could define it. A call of a recursive `constexpr` function would stay a call.
clang::Expr* fold(const clang::ASTContext& ast, clang::Expr& expression);

/// Replace the value that clang remembers for an integer constant, once its initialiser is folded
void refold(const clang::VarDecl& variable);

}  // namespace iron::metal
