#pragma once

#include <clang/AST/Expr.h>

#include <vector>

namespace iron::lint {

/// A traced block changes a C++ number that outlives it, and later code or a later round reads that
struct ChangedVariable {
  const clang::DeclRefExpr* change;
  const clang::DeclRefExpr* read;
  clang::SourceLocation block;
};

/// Find those that a function's body has in plain sight. The tracer finds the others, by their
/// effect.
std::vector<ChangedVariable> find_changed_variables(const clang::Stmt& body);

}  // namespace iron::lint
