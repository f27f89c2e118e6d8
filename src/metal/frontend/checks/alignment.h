#pragma once

namespace clang {
class ASTContext;
class ExplicitCastExpr;
}  // namespace clang

namespace iron::metal {

/// Make accesses through a cast of shared memory claim the alignment of the type that it casts to
///
/// Where clang can see the variable or object behind a cast, it keeps that one's alignment, and the
/// checker would not learn that a `float2` is read at an odd `float`.
void demand_alignment(const clang::ASTContext& ast, clang::ExplicitCastExpr& cast);

}  // namespace iron::metal
