#include "metal/frontend/checks/conversions.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

#include "metal/frontend/ast.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using clang::QualType;
using llvm::dyn_cast;

void check_bfloat(const clang::ASTContext& ast, const clang::ImplicitCastExpr& cast) {
  if (cast.getCastKind() != clang::CK_FloatingCast || !cast.getType()->isBFloat16Type() ||
      cast.isPartOfExplicitCast())
    return;
  refuse(ast, cast.getBeginLoc(),
         formatted("a {} becomes a bfloat only by a cast",
                   metal_spelling(ast, cast.getSubExpr()->getType())));
}

/// Return the scalar types that Apple's library has an overload for, where Iron's has one template
std::vector<QualType> overloads_of(const clang::ASTContext& ast,
                                   const clang::FunctionDecl& callee) {
  std::vector<QualType> types;
  for (const auto* mark : callee.specific_attrs<clang::AnnotateAttr>()) {
    if (mark->getAnnotation() == "iron.of_floats")
      types.insert(types.end(), {ast.Float16Ty, ast.FloatTy});
    if (mark->getAnnotation() == "iron.of_integers")
      types.insert(types.end(), {ast.CharTy, ast.UnsignedCharTy, ast.ShortTy, ast.UnsignedShortTy,
                                 ast.IntTy, ast.UnsignedIntTy, ast.LongTy, ast.UnsignedLongTy});
  }
  return types;
}

/// Return 0 for an exact match, 1 for a promotion and 2 for a conversion
int conversion_rank(const clang::ASTContext& ast, QualType from, QualType to) {
  if (clang::ASTContext::hasSameType(from == ast.SignedCharTy ? ast.CharTy : from, to)) return 0;
  return ast.isPromotableIntegerType(from) &&
                 clang::ASTContext::hasSameType(ast.getPromotedIntegerType(from), to)
             ? 1
             : 2;
}

void check_overloads(const clang::ASTContext& ast, const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  const auto* name = dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreParenImpCasts());
  // `fast` and `precise` name these too, and have only those of float.
  if (callee == nullptr || name == nullptr || name->hasExplicitTemplateArgs() ||
      llvm::isa<clang::UsingShadowDecl>(name->getFoundDecl()))
    return;
  const std::vector<QualType> overloads = overloads_of(ast, *callee);
  std::vector<QualType> given;
  for (const clang::Expr* argument : call.arguments())
    given.push_back(argument->getType().getCanonicalType().getUnqualifiedType());
  // Programs add overloads for bfloat, and those would take part.
  const auto is_plain = [](QualType type) {
    return type->isArithmeticType() && !type->isBFloat16Type();
  };
  if (overloads.empty() || !std::ranges::all_of(given, is_plain)) return;

  const auto is_no_worse = [&](QualType one, QualType other) {
    return std::ranges::all_of(given, [&](QualType from) {
      return conversion_rank(ast, from, one) <= conversion_rank(ast, from, other);
    });
  };
  const auto is_best = [&](QualType candidate) {
    return std::ranges::all_of(overloads, [&](QualType rival) {
      return candidate == rival ||
             (is_no_worse(candidate, rival) && !is_no_worse(rival, candidate));
    });
  };
  if (std::ranges::any_of(overloads, is_best)) return;
  std::vector<std::string> names;
  for (const QualType type : given) names.push_back(metal_spelling(ast, type));
  refuse(ast, name->getLocation(),
         formatted(
             "the call {}({}) is ambiguous in Metal: cast the arguments to one type that it takes",
             callee->getNameAsString(), join(names)));
}

bool narrows(const clang::ASTContext& ast, const clang::Expr& value, QualType to) {
  const QualType from = value.getType();
  if (!from->isArithmeticType()) return false;
  if (from->isFloatingType() && to->isIntegerType()) return true;
  clang::Expr::EvalResult constant;
  if (!value.isValueDependent() && value.EvaluateAsRValue(constant, ast)) return false;
  if (to->isFloatingType())
    return from->isIntegerType() || ast.getTypeSize(from) > ast.getTypeSize(to);
  const bool is_signed = from->isSignedIntegerOrEnumerationType();
  if (is_signed && !to->isSignedIntegerType()) return true;
  return ast.getIntWidth(from) + (!is_signed && to->isSignedIntegerType() ? 1 : 0) >
         ast.getIntWidth(to);
}

/// Iron's vectors are classes, whose constructors take any number.
void check_braces(const clang::ASTContext& ast, const clang::CXXConstructExpr& construction) {
  if (!construction.isListInitialization() ||
      library_class_name(construction.getType()) != "vector")
    return;
  const QualType element = template_arguments(construction.getType())[0]
                               .getAsType()
                               ->getAsArrayTypeUnsafe()
                               ->getElementType();
  for (const clang::Expr* component : construction.arguments()) {
    if (narrows(ast, *component, element))
      refuse(ast, component->getBeginLoc(),
             formatted("braces cannot narrow a {} to a {}: add a cast",
                       metal_spelling(ast, component->getType()), metal_spelling(ast, element)));
  }
}

}  // namespace

void check_conversions(const clang::ASTContext& ast, const clang::Expr& expression) {
  if (const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&expression)) check_bfloat(ast, *cast);
  if (const auto* call = dyn_cast<clang::CallExpr>(&expression)) check_overloads(ast, *call);
  if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&expression))
    check_braces(ast, *construction);
}

}  // namespace iron::metal
