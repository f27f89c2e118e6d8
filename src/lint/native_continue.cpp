#include "lint/native_continue.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/StmtCXX.h>

namespace iron::lint {
namespace {

using namespace clang;

bool is_iron_if(const ForStmt& loop) {
  const auto* start = dyn_cast_or_null<DeclStmt>(loop.getInit());
  const auto* scope = start != nullptr ? dyn_cast<VarDecl>(*start->decl_begin()) : nullptr;
  const CXXRecordDecl* type = scope != nullptr ? scope->getType()->getAsCXXRecordDecl() : nullptr;
  return type != nullptr && type->getQualifiedNameAsString() == "iron::detail::IfScope";
}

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
  return is_iron_if(loop) ? outside_inner_loops(loop.getBody()) : nullptr;
}

}  // namespace iron::lint
