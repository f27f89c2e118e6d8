#include "metal/frontend/checks/rules.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/Builtins.h>
#include <clang/Basic/SourceManager.h>

#include "metal/frontend/ast.h"
#include "metal/frontend/diagnostics.h"
#include "metal/frontend/members.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using llvm::dyn_cast;

/// Return the type of what a pointer or an lvalue designates
clang::QualType target_of(const clang::Expr& expression) {
  const clang::QualType type = expression.getType();
  return expression.isPRValue() && type->isPointerType() ? type->getPointeeType() : type;
}

void refuse_change(const clang::ASTContext& ast, const clang::Expr& source, Space from, Space to) {
  refuse(ast, source.getBeginLoc(),
         formatted("a pointer or reference to {} memory cannot become one to {} memory",
                   to_string(from), to_string(to)));
}

/// To clang, `thread` contains the other spaces. Refuse a value that relies on that.
void check_stays_in_space(const clang::ASTContext& ast, const clang::Expr* value) {
  if (value == nullptr) return;
  if (const auto* full = dyn_cast<clang::FullExpr>(value)) value = full->getSubExpr();
  const clang::QualType target = target_of(*value);
  const bool is_indirect = !value->isPRValue() || value->getType()->isPointerType();
  if (!is_indirect || space_of(target) != Space::thread) return;
  for (const auto* cast = dyn_cast<clang::ImplicitCastExpr>(value);
       cast != nullptr && cast->getCastKind() != clang::CK_LValueToRValue;
       cast = dyn_cast<clang::ImplicitCastExpr>(cast->getSubExpr()))
    if (const Space from = space_of(target_of(*cast->getSubExpr())); from != Space::thread)
      return refuse_change(ast, *value, from, Space::thread);
}

/// An argument that has lost its space gets the overload for `thread`, which may be the wrong one.
void check_overload_was_informed(const clang::FunctionDecl& callee, const clang::Expr& argument,
                                 const clang::FunctionDecl* caller) {
  if (!argument.isPRValue() || !argument.getType()->isPointerType() ||
      space_of(target_of(argument)) != Space::thread)
    return;
  const Space space = object_space(argument, caller);
  if (space == Space::thread ||
      callee.getDeclContext()->getRedeclContext()->lookup(callee.getDeclName()).isSingleResult())
    return;
  refuse(callee.getASTContext(), argument.getBeginLoc(),
         formatted("Iron cannot choose an overload by this pointer's address space; cast it to a "
                   "{} pointer",
                   to_string(space)));
}

void check_arguments(const clang::ASTContext& ast, const clang::FunctionDecl* callee,
                     llvm::ArrayRef<const clang::Expr*> arguments,
                     const clang::FunctionDecl* caller) {
  // The library has one function where Apple's has one for each address space.
  if (callee == nullptr || callee->isImplicit() || callee->isDefaulted() || is_in_library(*callee))
    return;
  for (const clang::Expr* argument : arguments) {
    check_stays_in_space(ast, argument);
    check_overload_was_informed(*callee, *argument, caller);
  }
}

bool is_address_of_local(const clang::Expr& pointer) {
  const clang::Expr* object = pointer.IgnoreParenImpCasts();
  const auto* address = dyn_cast<clang::UnaryOperator>(object);
  if (address != nullptr && address->getOpcode() == clang::UO_AddrOf)
    object = address->getSubExpr()->IgnoreParens();
  else if (!object->getType()->isArrayType())
    return false;
  const auto* reference = dyn_cast<clang::DeclRefExpr>(object);
  const auto* variable =
      reference == nullptr ? nullptr : dyn_cast<clang::VarDecl>(reference->getDecl());
  return variable != nullptr && variable->hasLocalStorage() &&
         !variable->getType()->isReferenceType();
}

void check_cast(const clang::ASTContext& ast, const clang::ExplicitCastExpr& cast) {
  const clang::QualType written = cast.getTypeAsWritten();
  if (!written->isPointerOrReferenceType() ||
      is_in_library(ast.getSourceManager(), cast.getBeginLoc()))
    return;
  const clang::Expr& source = *cast.getSubExprAsWritten();
  clang::QualType target = source.getType();
  if (written->isPointerType() && !target->isArrayType()) {
    if (!target->isPointerType()) return;
    target = target->getPointeeType();
  }
  const Space from = space_of(target);
  const Space to = space_of(written->getPointeeType());
  // `this`, and what the library's members return, have lost their space, and may be given it back.
  if (from != to && (from != Space::thread || is_address_of_local(source)))
    refuse_change(ast, source, from, to);
}

/// repairs.h gives a value whatever space it is bound to. Refuse one that was never there.
void check_regained_space(const clang::ASTContext& ast, const clang::CallExpr& call,
                          const clang::FunctionDecl* function) {
  if (!llvm::isa<clang::CXXOperatorCallExpr>(call) || call.getNumArgs() != 2) return;
  const std::string_view helper = library_class_name(call.getArg(0)->getType());
  if (helper != "__iron_pointer_in" && helper != "__iron_object_in") return;
  const Space from = object_space(*call.getArg(1), function);
  const Space to = space_of(target_of(call));
  if (from != to) refuse_change(ast, *call.getArg(1), from, to);
}

/// Only braces may leave out some of a vector's components. The library marks those constructors.
void check_components(const clang::ASTContext& ast, const clang::CXXConstructExpr& construction) {
  if (construction.isListInitialization()) return;
  for (const auto* mark : construction.getConstructor()->specific_attrs<clang::AnnotateAttr>())
    if (mark->getAnnotation() == "iron.braces_only")
      refuse(ast, construction.getLocation(),
             formatted("too few components for a {}", metal_spelling(ast, construction.getType())));
}

/// Some of clang's builtins are calls into a C library, or instructions of the stand-in target.
void check_builtin(const clang::ASTContext& ast, const clang::CallExpr& call) {
  const unsigned id = call.getBuiltinCallee();
  if (id == 0 || is_in_library(ast.getSourceManager(),
                               ast.getSourceManager().getSpellingLoc(call.getExprLoc())))
    return;
  const llvm::StringRef name = call.getDirectCallee()->getName();
  const bool is_inlined = llvm::is_contained(
      {"__builtin_memcpy", "__builtin_memmove", "__builtin_memset", "__builtin_fabsf"}, name);
  if (ast.BuiltinInfo.isTSBuiltin(id) ||
      (ast.BuiltinInfo.isLibFunction(id) && !is_inlined && !call.isEvaluatable(ast)))
    refuse(ast, call.getExprLoc(), formatted("Iron has not implemented '{}'", name.str()));
}

bool has_written_initialiser(const clang::VarDecl& variable) {
  if (!variable.hasInit()) return false;
  const auto* construction =
      dyn_cast<clang::CXXConstructExpr>(variable.getInit()->IgnoreImplicit());
  return construction == nullptr || variable.getInitStyle() != clang::VarDecl::CallInit ||
         construction->getParenOrBraceRange().isValid();
}

void check_static_local(clang::VarDecl& variable, const clang::FunctionDecl* function) {
  clang::ASTContext& ast = variable.getASTContext();
  if (space_of(variable.getType()) == Space::threadgroup) {
    if (function != nullptr && !is_kernel(*function))
      refuse(
          variable,
          "only a kernel can declare a threadgroup variable: pass this function a pointer to one");
    if (has_written_initialiser(variable))
      refuse(variable,
             "Iron supports an initialiser on a threadgroup variable only if it is "
             "declared by itself");
    variable.setInit(nullptr);
    variable.addAttr(clang::LoaderUninitializedAttr::CreateImplicit(ast));
  } else if (!variable.getType().isConstant(ast)) {
    refuse(variable,
           "a local variable that is static, or is declared together with a threadgroup "
           "variable, must be in the constant or threadgroup address space");
  } else if (variable.hasInit() && !variable.hasConstantInitialization()) {
    refuse(variable, "a local variable that is static needs a value that is known while compiling");
  }
}

}  // namespace

void check_variable(clang::VarDecl& variable, const clang::FunctionDecl* function) {
  if (variable.isStaticLocal()) check_static_local(variable, function);
  if (variable.isFileVarDecl() && !variable.getType().isConstant(variable.getASTContext()))
    refuse(variable, "a variable outside any function must be in the constant address space");
  if (!variable.isImplicit()) check_stays_in_space(variable.getASTContext(), variable.getInit());
}

void check_expression(const clang::ASTContext& ast, const clang::Expr& expression,
                      const clang::FunctionDecl* function) {
  if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(&expression)) {
    check_cast(ast, *cast);
  } else if (const auto* call = dyn_cast<clang::CallExpr>(&expression)) {
    check_builtin(ast, *call);
    check_regained_space(ast, *call, function);
    const clang::FunctionDecl* callee = call->getDirectCallee();
    const bool has_object = llvm::isa<clang::CXXOperatorCallExpr>(call) &&
                            llvm::isa_and_nonnull<clang::CXXMethodDecl>(callee);
    check_arguments(
        ast, callee,
        llvm::ArrayRef(call->getArgs(), call->getNumArgs()).drop_front(has_object ? 1 : 0),
        function);
  } else if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&expression)) {
    check_components(ast, *construction);
    check_arguments(ast, construction->getConstructor(),
                    {construction->getArgs(), construction->getNumArgs()}, function);
  } else if (const auto* assignment = dyn_cast<clang::BinaryOperator>(&expression)) {
    if (assignment->getOpcode() == clang::BO_Assign)
      check_stays_in_space(ast, assignment->getRHS());
  }
}

void check_return(const clang::ASTContext& ast, const clang::ReturnStmt& statement) {
  check_stays_in_space(ast, statement.getRetValue());
}

}  // namespace iron::metal
