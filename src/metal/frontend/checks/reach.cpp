#include "metal/frontend/checks/reach.h"

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

#include "metal/frontend/ast.h"
#include "metal/frontend/checks/alignment.h"
#include "metal/frontend/checks/conversions.h"
#include "metal/frontend/checks/rules.h"
#include "metal/frontend/compiler.h"
#include "metal/frontend/folding.h"
#include "metal/frontend/members.h"
#include "metal/frontend/tail_calls.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using llvm::dyn_cast;

bool needs_no_definition(const clang::FunctionDecl& function) {
  return function.isTrivial() || function.getBuiltinID() != 0 ||
         (function.isExternC() && is_in_library(function) &&
          function.getName().starts_with("__iron_"));
}

bool is_unevaluated(const clang::Stmt& statement) {
  const auto* constant = dyn_cast<clang::ConstantExpr>(&statement);
  return llvm::isa<clang::UnaryExprOrTypeTraitExpr, clang::CXXNoexceptExpr>(statement) ||
         (constant != nullptr && constant->hasAPValueResult() &&
          constant->getType()->isArithmeticType());
}

}  // namespace

void Reach::add_root(clang::ValueDecl& root) {
  add_named(root, {.last_users_code = root.getLocation()});
}

void Reach::add_function(clang::FunctionDecl& function, Place caller) {
  const clang::FunctionDecl* identity = function.getCanonicalDecl();
  if (!seen_.insert(identity).second) {
    if (llvm::is_contained(calls_, identity))
      refuse(compiler_.ast(), caller.last_users_code,
             formatted("Iron does not support recursion, except as a function's last act: '{}' is "
                       "called while it runs",
                       function.getNameAsString()));
    return;
  }
  if (needs_no_definition(function)) return;
  compiler_.instantiate(function);
  clang::FunctionDecl* definition = function.getDefinition();
  if (function.isInvalidDecl() || (definition != nullptr && definition->isInvalidDecl())) return;
  if (definition == nullptr) {
    if (!is_in_library(function)) return imports_.push_back({&function, caller.last_users_code});
    return refuse(compiler_.ast(), caller.last_users_code,
                  formatted("Iron has not implemented '{}'", function.getQualifiedNameAsString()));
  }
  calls_.push_back(identity);
  add_body(*definition, caller);
  calls_.pop_back();
  definitions_.push_back(definition);
}

void Reach::add_body(clang::FunctionDecl& definition, Place caller) {
  const bool is_users = !is_in_library(definition) && !definition.isImplicit();
  // Without lines of its own, a library function's code takes those of its call.
  if (!is_users) definition.addAttr(clang::NoDebugAttr::CreateImplicit(compiler_.ast()));
  const Place place{&definition, caller.last_users_code, is_users};
  if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&definition))
    for (const clang::CXXCtorInitializer* initialiser : constructor->inits())
      walk_in_place(initialiser->getInit(), place);
  walk_in_place(definition.getBody(), place);
  if (const auto* destructor = dyn_cast<clang::CXXDestructorDecl>(&definition)) {
    for (const clang::FieldDecl* field : destructor->getParent()->fields())
      add_destructor(field->getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl(), place);
    for (const clang::CXXBaseSpecifier& base : destructor->getParent()->bases())
      add_destructor(base.getType()->getAsCXXRecordDecl(), place);
  }
}

void Reach::add_global(clang::VarDecl& variable, Place user) {
  if (!seen_.insert(variable.getCanonicalDecl()).second) return;
  if (find_attribute(variable, "function_constant")) return;
  if (is_given_by_launch(variable)) return launch_globals_.push_back(&variable);
  compiler_.instantiate(variable);
  // Metal needs no second declaration of a static member that its class initialises.
  if (variable.getDefinition() == nullptr && variable.hasInit()) variable.setImplicitlyInline();
  clang::VarDecl* definition = variable.getDefinition();
  if (definition == nullptr) {
    if (!variable.isInvalidDecl()) imports_.push_back({&variable, user.last_users_code});
    return;
  }
  add_initialiser(*definition, {nullptr, user.last_users_code, !is_in_library(*definition)});
  definitions_.push_back(definition);
}

void Reach::add_initialiser(clang::VarDecl& variable, Place place) {
  if (variable.isInvalidDecl()) return;
  if (place.is_users) {
    check_variable(variable, place.function);
    match_constructor(compiler_, variable);
  }
  if (variable.hasLocalStorage())
    add_destructor(variable.getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl(), place);
  if (!variable.hasInit()) return;
  place.is_folded = variable.isConstexpr() ||
                    (variable.hasGlobalStorage() && variable.hasConstantInitialization());
  walk(*variable.getInitAddress(), place);
  if (place.is_users) refold(variable);
  if (const auto* decomposition = dyn_cast<clang::DecompositionDecl>(&variable))
    for (const clang::BindingDecl* binding : decomposition->bindings())
      if (clang::VarDecl* holder = binding->getHoldingVar()) add_initialiser(*holder, place);
}

void Reach::add_destructor(const clang::CXXRecordDecl* record, Place place) {
  if (record != nullptr && record->hasDefinition() && !record->hasTrivialDestructor())
    add_function(*record->getDestructor(), place);
}

void Reach::add_named(clang::ValueDecl& declaration, Place place) {
  if (auto* function = dyn_cast<clang::FunctionDecl>(&declaration))
    add_function(*function, place);
  else if (auto* variable = dyn_cast<clang::VarDecl>(&declaration))
    if (variable->isFileVarDecl()) add_global(*variable, place);
}

void Reach::add_own_uses(clang::Stmt& statement, Place place) {
  if (auto* reference = dyn_cast<clang::DeclRefExpr>(&statement)) {
    add_named(*reference->getDecl(), place);
  } else if (const auto* member = dyn_cast<clang::MemberExpr>(&statement)) {
    add_named(*member->getMemberDecl(), place);
  } else if (place.is_folded) {
    return;
  } else if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&statement)) {
    add_function(*construction->getConstructor(), place);
  } else if (const auto* inherited = dyn_cast<clang::CXXInheritedCtorInitExpr>(&statement)) {
    add_function(*inherited->getConstructor(), place);
  } else if (const auto* temporary = dyn_cast<clang::CXXBindTemporaryExpr>(&statement)) {
    add_destructor(temporary->getTemporary()->getDestructor()->getParent(), place);
  }
}

void Reach::add_call(clang::CallExpr& call, Place place) {
  // A call that is folded or becomes a jump leaves only its operands.
  const bool vanishes =
      place.is_folded || (place.function != nullptr && is_tail_recursion(call, *place.function));
  if (!vanishes)
    walk_in_place(call.getCallee(), place);
  else if (const auto* member = dyn_cast<clang::MemberExpr>(call.getCallee()))
    walk_in_place(member->getBase(), place);
  for (clang::Stmt*& argument : llvm::drop_begin(call.children())) walk(argument, place);
}

/// Walk what runs as part of a statement, which is not always what clang calls its children
void Reach::add_parts(clang::Stmt& statement, Place place) {
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(&statement)) {
    for (clang::Decl* declaration : declarations->decls())
      if (auto* variable = dyn_cast<clang::VarDecl>(declaration)) add_initialiser(*variable, place);
  } else if (auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(&statement)) {
    walk_in_place(argument->getExpr(), place);
  } else if (auto* initialiser = dyn_cast<clang::CXXDefaultInitExpr>(&statement)) {
    walk_in_place(initialiser->getExpr(), place);
  } else if (const auto* opaque = dyn_cast<clang::OpaqueValueExpr>(&statement)) {
    if (seen_.insert(opaque).second) walk_in_place(opaque->getSourceExpr(), place);
  } else if (auto* property = dyn_cast<clang::PseudoObjectExpr>(&statement)) {
    for (clang::Expr* step : property->semantics()) walk_in_place(step, place);
  } else if (auto* lambda = dyn_cast<clang::LambdaExpr>(&statement)) {
    for (clang::Expr* capture : lambda->capture_inits()) walk_in_place(capture, place);
  } else if (auto* call = dyn_cast<clang::CallExpr>(&statement)) {
    add_call(*call, place);
  } else {
    if (auto* list = dyn_cast<clang::InitListExpr>(&statement))
      walk_in_place(list->getArrayFiller(), place);
    for (clang::Stmt*& child : statement.children()) walk(child, place);
  }
}

void Reach::walk(clang::Stmt*& statement, Place place) {
  if (statement == nullptr || is_unevaluated(*statement)) return;
  if (auto* branch = dyn_cast<clang::IfStmt>(statement)) {
    if (const auto taken = branch->getNondiscardedCase(compiler_.ast())) {
      walk_in_place(branch->getInit(), place);
      walk_in_place(branch->getConditionVariableDeclStmt(), place);
      return walk_in_place(*taken, place);
    }
  }
  if (auto* expression = dyn_cast<clang::Expr>(statement);
      expression != nullptr && place.is_users) {
    if (expression->containsErrors()) return;
    if (llvm::isa<clang::DeclRefExpr, clang::MemberExpr, clang::CXXConstructExpr>(expression) &&
        !is_in_library(compiler_.ast().getSourceManager(), expression->getExprLoc()))
      place.last_users_code = expression->getExprLoc();
    if (clang::Expr* constant = fold(compiler_.ast(), *expression)) {
      statement = constant;
      return;
    }
    check_expression(compiler_.ast(), *expression, place.function);
    check_conversions(compiler_.ast(), *expression);
    if (auto* cast = dyn_cast<clang::ExplicitCastExpr>(expression))
      demand_alignment(compiler_.ast(), *cast, checks_language(compiler_.request()));
  }
  if (auto* call = dyn_cast<clang::CallExpr>(statement))
    statement = match_member(compiler_, *call, place.function);
  if (auto* exit = dyn_cast<clang::ReturnStmt>(statement); exit != nullptr && place.is_users)
    check_return(compiler_.ast(), *exit);
  add_own_uses(*statement, place);
  add_parts(*statement, place);
}

}  // namespace iron::metal
