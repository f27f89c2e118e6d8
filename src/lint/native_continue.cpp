#include "lint/native_continue.h"

#include <clang/AST/StmtCXX.h>

#include "lint/traced_blocks.h"

namespace iron::lint {
namespace {

using namespace clang;

const ContinueStmt* outside_inner_loops(const Stmt* statement) {
  if (statement == nullptr || isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(statement))
    return nullptr;
  if (const auto* jump = dyn_cast<ContinueStmt>(statement)) return jump;
  for (const Stmt* child : statement->children()) {
    if (const ContinueStmt* jump = outside_inner_loops(child)) return jump;
  }
  return nullptr;
}

}  // namespace

const ContinueStmt* captured_continue(const ForStmt& loop) {
  return outside_inner_loops(traced_branch(loop));
}

}  // namespace iron::lint
