#include "lint/hidden_atomics.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/ExprCXX.h>

namespace iron::lint {
namespace {

using namespace clang;

// Returns the name of one of the DSL's own functions, or "".
StringRef dsl_name(const FunctionDecl& function) {
  const auto* space = dyn_cast<NamespaceDecl>(function.getDeclContext());
  const bool is_irons =
      space != nullptr && space->getName() == "iron" && function.getIdentifier() != nullptr;
  return is_irons ? function.getName() : "";
}

bool is_plain_access(StringRef name) {
  return llvm::is_contained({"load", "load_once", "gather", "store", "scatter"}, name);
}

// Returns what a call gives for a parameter of its function, or for `this` if that is null.
const Expr* argument_for(const CallExpr& call, const FunctionDecl& callee,
                         const ParmVarDecl* parameter) {
  const bool object_comes_first = isa<CXXOperatorCallExpr>(call) && isa<CXXMethodDecl>(callee);
  if (parameter == nullptr) {
    const auto* method_call = dyn_cast<CXXMemberCallExpr>(&call);
    if (method_call != nullptr) return method_call->getImplicitObjectArgument();
    return object_comes_first ? call.getArg(0) : nullptr;
  }
  const unsigned place = parameter->getFunctionScopeIndex() + (object_comes_first ? 1 : 0);
  return place < call.getNumArgs() ? call.getArg(place) : nullptr;
}

}  // namespace

// A member of an aggregate is the array that it was initialised with.
HiddenAtomics::Array HiddenAtomics::member_of(const ValueDecl* variable, const ValueDecl* member) {
  const auto* whole = dyn_cast_or_null<VarDecl>(variable);
  const auto* field = dyn_cast<FieldDecl>(member);
  const Expr* initializer =
      whole != nullptr && !isa<ParmVarDecl>(whole) ? whole->getInit() : nullptr;
  const auto* parts =
      initializer != nullptr ? dyn_cast<InitListExpr>(initializer->IgnoreImplicit()) : nullptr;
  const bool is_given = parts != nullptr && field != nullptr &&
                        field->getFieldIndex() < parts->getNumInits() &&
                        cast<CXXRecordDecl>(field->getParent())->getNumBases() == 0;
  return (is_given ? array_behind(parts->getInit(field->getFieldIndex())) : std::nullopt)
      .value_or(Array{variable, member});
}

// Elements, views and copies of an array are all made from it as their first argument.
std::optional<HiddenAtomics::Array> HiddenAtomics::array_behind(const Expr* expression) {
  if (expression == nullptr) return std::nullopt;
  expression = expression->IgnoreImplicit()->IgnoreParenCasts()->IgnoreImplicit();
  if (isa<CXXThisExpr>(expression)) return Array();
  if (const auto* copy = dyn_cast<CXXConstructExpr>(expression))
    return copy->getNumArgs() > 0 ? array_behind(copy->getArg(0)) : std::nullopt;
  if (const auto* element = dyn_cast<CXXOperatorCallExpr>(expression)) {
    const CXXRecordDecl* type = element->getType()->getAsCXXRecordDecl();
    const bool is_place =
        type != nullptr && (type->getName() == "Element" || type->getName() == "Corner");
    return is_place ? array_behind(element->getArg(0)) : std::nullopt;
  }
  if (const auto* member = dyn_cast<MemberExpr>(expression)) {
    std::optional<Array> whole = array_behind(member->getBase());
    if (!whole || whole->member != nullptr) return std::nullopt;
    return member_of(whole->variable, member->getMemberDecl());
  }
  const auto* name = dyn_cast<DeclRefExpr>(expression);
  if (name == nullptr) return std::nullopt;
  const auto* variable = dyn_cast<VarDecl>(name->getDecl());
  const CXXRecordDecl* type = name->getType()->getAsCXXRecordDecl();
  const bool may_be_alias =
      variable != nullptr && !isa<ParmVarDecl>(variable) &&
      (variable->getType()->isReferenceType() ||
       (type != nullptr && StringRef(type->getQualifiedNameAsString()).starts_with("iron::")));
  return (may_be_alias ? array_behind(variable->getInit()) : std::nullopt)
      .value_or(Array{name->getDecl()});
}

std::optional<HiddenAtomics::Array> HiddenAtomics::callers_array(const CallExpr& call,
                                                                 const FunctionDecl* callee,
                                                                 const Array& inner) {
  std::optional<Array> array = inner;
  // A lambda names what it captures, and `this`, just as its surroundings do.
  const bool is_callees = inner.variable != nullptr ? inner.variable->getDeclContext() == callee
                                                    : !isLambdaCallOperator(callee);
  if (is_callees) {
    const auto* parameter = dyn_cast_or_null<ParmVarDecl>(inner.variable);
    if (inner.variable != nullptr && parameter == nullptr)
      return std::nullopt;  // Each call makes its own.
    array = array_behind(argument_for(call, *callee, parameter));
    if (array && array->member == nullptr && inner.member != nullptr)
      array = member_of(array->variable, inner.member);
  } else if (inner.variable != nullptr && isLambdaCallOperator(callee)) {
    // One that another function made has its own copy of that function's variable.
    const std::optional<Array> closure = array_behind(argument_for(call, *callee, nullptr));
    if (closure && closure->variable != nullptr &&
        !inner.variable->getDeclContext()->Encloses(closure->variable->getDeclContext()))
      array = Array{closure->variable, inner.variable};
  }
  return array;
}

void HiddenAtomics::add_call(const CallExpr& call, Accesses& accesses) {
  const FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr) return;
  const StringRef name = dsl_name(*callee);
  if (call.getNumArgs() > 0 && (name.starts_with("atomic_") || is_plain_access(name))) {
    const bool writes = !name.contains("load") && name != "gather";
    if (const auto array = array_behind(call.getArg(0)))
      accesses.insert({*array, name.starts_with("atomic_"), writes, false});
    return;
  }
  const Stmt* body = callee->getBody(callee);
  if (body == nullptr) return;
  for (const auto& [inner, is_atomic, writes, is_hidden] : Accesses(accesses_in(body))) {
    if (const auto array = callers_array(call, callee, inner))
      accesses.insert({*array, is_atomic, writes, true});
  }
}

const HiddenAtomics::Accesses& HiddenAtomics::accesses_in(const Stmt* statement) {
  const auto [entry, is_new] = known_.try_emplace(statement);
  // A lambda's body runs where it is called.
  if (!is_new || statement == nullptr || isa<LambdaExpr>(statement)) return entry->second;
  Accesses accesses;
  for (const Stmt* child : statement->children()) {
    const Accesses& inner = accesses_in(child);
    accesses.insert(inner.begin(), inner.end());
  }
  if (const auto* call = dyn_cast<CallExpr>(statement)) add_call(*call, accesses);
  return entry->second = std::move(accesses);
}

bool HiddenAtomics::are_unordered(llvm::ArrayRef<const Expr*> arguments) {
  std::vector<Access> earlier;
  for (const Expr* argument : arguments) {
    const Accesses& own = accesses_in(argument);
    for (const Access& a : own) {
      if (llvm::any_of(earlier, [&](const Access& b) {
            return a.array == b.array && (a.is_atomic || b.is_atomic) && (a.writes || b.writes) &&
                   (a.is_hidden || b.is_hidden);
          }))
        return true;
    }
    llvm::append_range(earlier, own);
  }
  return false;
}

}  // namespace iron::lint
