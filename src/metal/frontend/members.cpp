#include "metal/frontend/members.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

#include "metal/frontend/ast.h"
#include "metal/frontend/compiler.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using llvm::dyn_cast;

std::optional<Space> written_space(const clang::FunctionDecl& method) {
  const std::optional<Attribute> attribute = find_attribute(method, "this");
  if (!attribute) return std::nullopt;
  return static_cast<Space>(integer_argument(method, *attribute, 4).value_or(0));
}

const clang::Expr* object_of(const clang::CallExpr& call) {
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call.getDirectCallee());
  if (method == nullptr || method->isStatic()) return nullptr;
  if (const auto* member = dyn_cast<clang::CXXMemberCallExpr>(&call))
    return member->getImplicitObjectArgument();
  return llvm::isa<clang::CXXOperatorCallExpr>(call) ? call.getArg(0) : nullptr;
}

/// Return the object that this one is a part of, or that it is reached through, or null
const clang::Expr* whole_of(const clang::Expr& part) {
  if (const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&part))
    return cast->getCastKind() == clang::CK_LValueToRValue ? nullptr : cast->getSubExpr();
  if (const auto* member = dyn_cast<clang::MemberExpr>(&part))
    return member->getMemberDecl()->getType()->isReferenceType() ? nullptr : member->getBase();
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&part)) return element->getBase();
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&part))
    return unary->isIncrementDecrementOp() ? nullptr : unary->getSubExpr();
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&part))
    return choice->getTrueExpr()->IgnoreParenImpCasts()->getType()->isNullPtrType()
               ? choice->getFalseExpr()
               : choice->getTrueExpr();
  if (const auto* sum = dyn_cast<clang::BinaryOperator>(&part);
      sum != nullptr && sum->isAdditiveOp())
    return sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS();
  const auto* call = dyn_cast<clang::CallExpr>(&part);
  const clang::FunctionDecl* callee = call == nullptr ? nullptr : call->getDirectCallee();
  if (callee == nullptr || !callee->getReturnType()->isPointerOrReferenceType()) return nullptr;
  // A member that is overloaded by space is taken to return a part of its object, as the library's
  // do.
  const bool returns_part = is_in_library(*callee) || callee->hasAttr<clang::EnableIfAttr>();
  return returns_part ? object_of(*call) : nullptr;
}

bool takes_same_arguments(const clang::CXXMethodDecl& a, const clang::CXXMethodDecl& b) {
  const auto type = [](const clang::ParmVarDecl* parameter) {
    return parameter->getType().getCanonicalType().getUnqualifiedType();
  };
  return a.getDeclName() == b.getDeclName() && a.getRefQualifier() == b.getRefQualifier() &&
         std::ranges::equal(a.parameters(), b.parameters(), {}, type, type);
}

/// Return the overload for this space, as const as the one that clang chose if there is a choice
clang::CXXMethodDecl* find_overload(Compiler& compiler, const clang::CXXMethodDecl& chosen,
                                    Space space) {
  clang::CXXMethodDecl* found = nullptr;
  const clang::TemplateArgumentList* arguments = chosen.getTemplateSpecializationArgs();
  for (clang::Decl* member : chosen.getParent()->decls()) {
    clang::FunctionDecl* candidate = member->getAsFunction();
    if (candidate == nullptr || candidate->getKind() != chosen.getKind() ||
        written_space(*candidate).value_or(Space::thread) != space)
      continue;
    if (auto* pattern = dyn_cast<clang::FunctionTemplateDecl>(member)) {
      const bool may_match =
          arguments != nullptr && (llvm::isa<clang::CXXConversionDecl>(chosen) ||
                                   pattern->getDeclName() == chosen.getDeclName());
      candidate = may_match ? compiler.specialise(*pattern, *arguments) : nullptr;
    }
    auto* method = llvm::cast_or_null<clang::CXXMethodDecl>(candidate);
    if (method == nullptr || !takes_same_arguments(*method, chosen)) continue;
    if (method->isConst() == chosen.isConst()) return method;
    if (method->isConst()) found = method;
  }
  return found;
}

/// Whether the results differ at most in that the one expected points or refers to any space
bool can_stand_in(clang::QualType actual, clang::QualType expected) {
  if (clang::ASTContext::hasSameType(actual, expected)) return true;
  return expected->isPointerOrReferenceType() && actual->isPointerOrReferenceType() &&
         expected->isPointerType() == actual->isPointerType() &&
         space_of(expected->getPointeeType()) == Space::thread &&
         clang::ASTContext::hasSameUnqualifiedType(expected->getPointeeType(),
                                                   actual->getPointeeType());
}

clang::Expr* redirect(const clang::ASTContext& ast, clang::CallExpr& call,
                      clang::CXXMethodDecl& method) {
  clang::Expr* callee = call.getCallee()->IgnoreParenImpCasts();
  if (auto* member = dyn_cast<clang::MemberExpr>(callee)) {
    member->setMemberDecl(&method);
  } else {
    llvm::cast<clang::DeclRefExpr>(callee)->setDecl(&method);
    callee->setType(method.getType());
    call.getCallee()->setType(ast.getPointerType(method.getType()));
  }
  const clang::QualType expected = call.getType();
  call.setType(method.getCallResultType());
  if (clang::ASTContext::hasSameType(expected, call.getType())) return &call;
  return clang::ImplicitCastExpr::Create(ast, expected, clang::CK_AddressSpaceConversion, &call,
                                         nullptr, call.getValueKind(), {});
}

}  // namespace

Space object_space(const clang::Expr& expression, const clang::FunctionDecl* function) {
  const clang::Expr& object = *expression.IgnoreParens();
  const clang::QualType type = object.getType();
  const Space space =
      space_of(object.isPRValue() && type->isPointerType() ? type->getPointeeType() : type);
  if (space != Space::thread) return space;
  if (llvm::isa<clang::CXXThisExpr>(object) && function != nullptr)
    return written_space(*function).value_or(Space::thread);
  const clang::Expr* whole = whole_of(object);
  return whole == nullptr ? Space::thread : object_space(*whole, function);
}

clang::Expr* match_member(Compiler& compiler, clang::CallExpr& call,
                          const clang::FunctionDecl* caller) {
  const clang::Expr* object = object_of(call);
  if (object == nullptr || is_in_library(*call.getDirectCallee())) return &call;
  const auto& chosen = llvm::cast<clang::CXXMethodDecl>(*call.getDirectCallee());
  const std::optional<Space> written = written_space(chosen);
  const Space space = object_space(*object, caller);
  if (written.value_or(Space::thread) == space) return &call;

  clang::CXXMethodDecl* method = find_overload(compiler, chosen, space);
  const clang::ASTContext& ast = compiler.ast();
  if (method == nullptr) {
    if (!chosen.isDefaulted() && !chosen.getParent()->isLambda())
      refuse(ast, call.getExprLoc(),
             formatted("'{}' has no overload with these parameters for an object in {} memory",
                       chosen.getNameAsString(), to_string(space)));
    return &call;
  }
  if (method->getReturnType()->isUndeducedType()) compiler.instantiate(*method);
  if (can_stand_in(method->getReturnType(), chosen.getReturnType()))
    return redirect(ast, call, *method);
  refuse(ast, call.getExprLoc(),
         formatted("Iron does not support overloads by address space that return different types: "
                   "'{}' for {} and for {} memory",
                   chosen.getNameAsString(), to_string(written.value_or(Space::thread)),
                   to_string(space)));
  return &call;
}

void match_constructor(Compiler& compiler, clang::VarDecl& variable) {
  if (space_of(variable.getType()) != Space::constant || !variable.hasInit()) return;
  auto* old = dyn_cast<clang::CXXConstructExpr>(variable.getInit()->IgnoreImplicit());
  if (old == nullptr || written_space(*old->getConstructor()) == Space::constant) return;
  auto* constructor = llvm::cast_or_null<clang::CXXConstructorDecl>(
      find_overload(compiler, *old->getConstructor(), Space::constant));
  if (constructor == nullptr) return;
  compiler.instantiate(*constructor);
  variable.setInit(clang::CXXConstructExpr::Create(
      compiler.ast(), old->getType(), old->getLocation(), constructor, false,
      {old->getArgs(), old->getNumArgs()}, true, old->isListInitialization(), false,
      old->requiresZeroInitialization(), old->getConstructionKind(), old->getParenOrBraceRange()));
}

}  // namespace iron::metal
