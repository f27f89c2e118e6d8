// Telling the DSL's branches and loops from C++'s own.
#pragma once

#include <clang/AST/Stmt.h>

namespace iron::lint {

/// If a statement is what `IRON_IF` expands to, return the `if` that holds its arms
const clang::IfStmt* traced_branch(const clang::Stmt& statement);

/// Whether a statement is an `IRON_WHILE`, or a loop over a `range`
bool is_traced_loop(const clang::Stmt& statement);

}  // namespace iron::lint
