#include "metal/frontend/checks/alignment.h"

#include <clang/AST/Expr.h>

#include "metal/frontend/ast.h"

namespace iron::metal {
namespace {

clang::Expr* unary(const clang::ASTContext& ast, clang::UnaryOperatorKind kind,
                   clang::Expr* operand, clang::QualType type) {
  return clang::UnaryOperator::Create(
      ast, operand, kind, type, kind == clang::UO_Deref ? clang::VK_LValue : clang::VK_PRValue,
      clang::OK_Ordinary, operand->getExprLoc(), false, {});
}

/// clang does not look through a unary plus.
clang::Expr* opaque(const clang::ASTContext& ast, clang::Expr* pointer) {
  const auto* earlier = llvm::dyn_cast<clang::UnaryOperator>(pointer);
  if (earlier != nullptr && earlier->getOpcode() == clang::UO_Plus) return pointer;
  return unary(ast, clang::UO_Plus, pointer, pointer->getType());
}

}  // namespace

void demand_alignment(const clang::ASTContext& ast, clang::ExplicitCastExpr& cast) {
  const clang::QualType type = cast.getType();
  clang::Expr* source = cast.getSubExpr();
  if (cast.getCastKind() == clang::CK_BitCast && type->isPointerType()) {
    if (space_of(type->getPointeeType()) == Space::threadgroup)
      cast.setSubExpr(opaque(ast, source));
  } else if (cast.getCastKind() == clang::CK_LValueBitCast &&
             (space_of(type) == Space::threadgroup || space_of(type) == Space::device) &&
             space_of(type) == space_of(source->getType())) {
    clang::Expr* address =
        unary(ast, clang::UO_AddrOf, source, ast.getPointerType(source->getType()));
    address = clang::ImplicitCastExpr::Create(ast, ast.getPointerType(type), clang::CK_BitCast,
                                              address, nullptr, clang::VK_PRValue, {});
    cast.setSubExpr(unary(ast, clang::UO_Deref, opaque(ast, address), type));
    cast.setCastKind(clang::CK_NoOp);
  }
}

}  // namespace iron::metal
