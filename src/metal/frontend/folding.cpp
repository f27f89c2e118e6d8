#include "metal/frontend/folding.h"

#include <clang/AST/Expr.h>

#include "metal/frontend/ast.h"

namespace iron::metal {
namespace {

clang::Expr* with_value(const clang::ASTContext& ast, clang::Expr& expression,
                        const clang::APValue& value) {
  return clang::ConstantExpr::Create(ast, &expression, value);
}

clang::Expr* fold_shift(const clang::ASTContext& ast, clang::BinaryOperator& shift) {
  clang::Expr::EvalResult count;
  clang::Expr::EvalResult value;
  const unsigned width = ast.getIntWidth(shift.getType());
  if (!shift.getRHS()->EvaluateAsInt(count, ast) || count.Val.getInt().ult(width) ||
      !shift.getLHS()->EvaluateAsInt(value, ast))
    return nullptr;
  const auto masked = static_cast<unsigned>(count.Val.getInt().getZExtValue() % width);
  const llvm::APSInt& bits = value.Val.getInt();
  return with_value(
      ast, shift,
      clang::APValue(shift.getOpcode() == clang::BO_Shl ? bits << masked : bits >> masked));
}

clang::Expr* fold_conversion(const clang::ASTContext& ast, clang::CastExpr& cast) {
  llvm::APFloat value(0.0f);
  if (!cast.getSubExpr()->EvaluateAsFloat(value, ast)) return nullptr;
  llvm::APSInt saturated(ast.getIntWidth(cast.getType()),
                         cast.getType()->isUnsignedIntegerOrEnumerationType());
  bool is_exact = false;
  value.convertToInteger(saturated, llvm::APFloat::rmTowardZero, &is_exact);
  return with_value(ast, cast, clang::APValue(saturated));
}

clang::Expr* fold_call(const clang::ASTContext& ast, clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  clang::Expr::EvalResult result;
  if (callee == nullptr || !callee->isConstexpr() || is_in_library(*callee) || !call.isPRValue() ||
      !call.getType()->isIntegerType() || !call.EvaluateAsConstantExpr(result, ast))
    return nullptr;
  return with_value(ast, call, result.Val);
}

}  // namespace

clang::Expr* fold(const clang::ASTContext& ast, clang::Expr& expression) {
  if (expression.isValueDependent()) return nullptr;
  if (auto* shift = llvm::dyn_cast<clang::BinaryOperator>(&expression))
    return shift->isShiftOp() && shift->getType()->isIntegerType() ? fold_shift(ast, *shift)
                                                                   : nullptr;
  if (auto* cast = llvm::dyn_cast<clang::CastExpr>(&expression))
    return cast->getCastKind() == clang::CK_FloatingToIntegral ? fold_conversion(ast, *cast)
                                                               : nullptr;
  auto* call = llvm::dyn_cast<clang::CallExpr>(&expression);
  return call == nullptr ? nullptr : fold_call(ast, *call);
}

void refold(const clang::VarDecl& variable) {
  clang::APValue* remembered = variable.getEvaluatedValue();
  clang::Expr::EvalResult result;
  if (remembered != nullptr && remembered->isInt() &&
      variable.getInit()->EvaluateAsInt(result, variable.getASTContext()))
    *remembered = result.Val;
}

}  // namespace iron::metal
