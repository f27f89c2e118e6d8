#include "lint/traced_blocks.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/StmtCXX.h>

namespace iron::lint {
namespace {

using namespace clang;

bool is_named(QualType type, StringRef name) {
  const CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr && record->getQualifiedNameAsString() == name;
}

const ForStmt* loop_over_scope(const Stmt& statement, StringRef scope) {
  const auto* loop = dyn_cast<ForStmt>(&statement);
  const auto* start = loop != nullptr ? dyn_cast_or_null<DeclStmt>(loop->getInit()) : nullptr;
  const auto* variable = start != nullptr ? dyn_cast<VarDecl>(*start->decl_begin()) : nullptr;
  return variable != nullptr && is_named(variable->getType(), scope) ? loop : nullptr;
}

}  // namespace

const IfStmt* traced_branch(const Stmt& statement) {
  const ForStmt* loop = loop_over_scope(statement, "iron::detail::IfScope");
  return loop != nullptr ? dyn_cast<IfStmt>(loop->getBody()) : nullptr;
}

bool is_traced_loop(const Stmt& statement) {
  if (const auto* loop = dyn_cast<CXXForRangeStmt>(&statement))
    return loop->getRangeInit() != nullptr &&
           is_named(loop->getRangeInit()->getType(), "iron::Range");
  return loop_over_scope(statement, "iron::detail::WhileScope") != nullptr;
}

}  // namespace iron::lint
