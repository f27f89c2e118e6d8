#pragma once

#include <clang/AST/Stmt.h>

namespace iron::lint {

/// If a loop is the one that `IRON_IF` expands to, return a `continue` that it would take for
/// itself
const clang::ContinueStmt* captured_continue(const clang::ForStmt& loop);

}  // namespace iron::lint
