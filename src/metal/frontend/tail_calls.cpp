#include "metal/frontend/tail_calls.h"

#include <clang/AST/ExprCXX.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "metal/frontend/ast.h"

namespace iron::metal {
namespace {

using llvm::dyn_cast;

/// Whether nothing runs after `call`. With `is_last`, the function ends when `statement` does.
bool ends_with(const clang::Stmt* statement, const clang::CallExpr& call, bool is_last) {
  if (statement == nullptr) return false;
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(statement))
    return ends_with(exit->getRetValue(), call, true);
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(statement))
    return ends_with(choice->getTrueExpr(), call, is_last) ||
           ends_with(choice->getFalseExpr(), call, is_last);
  if (const auto* expression = dyn_cast<clang::Expr>(statement))
    return is_last && expression->IgnoreParens() == &call;
  if (const auto* branch = dyn_cast<clang::IfStmt>(statement))
    return ends_with(branch->getThen(), call, is_last) ||
           ends_with(branch->getElse(), call, is_last);
  const auto* block = dyn_cast<clang::CompoundStmt>(statement);
  return block != nullptr && llvm::any_of(block->body(), [&](const clang::Stmt* part) {
           return ends_with(part, call, is_last && part == block->body_back());
         });
}

bool has_destructors(const clang::Stmt* statement) {
  if (statement == nullptr) return false;
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(statement))
    for (const clang::Decl* declaration : declarations->decls())
      if (const auto* variable = dyn_cast<clang::VarDecl>(declaration))
        if (variable->getType().isDestructedType() != clang::QualType::DK_none) return true;
  return llvm::isa<clang::CXXBindTemporaryExpr>(statement) ||
         llvm::any_of(statement->children(), has_destructors);
}

/// The next turn of the loop reuses the locals, so no argument may lead to one.
bool outlives_locals(const clang::Expr* argument) {
  const clang::QualType type = argument->getType();
  if (argument->isPRValue() && !type->isPointerType()) return type->isScalarType();
  if (space_of(argument->isPRValue() ? type->getPointeeType() : type) != Space::thread) return true;
  const clang::Expr* source = argument->IgnoreParenImpCasts();
  const auto* name = dyn_cast<clang::DeclRefExpr>(source);
  return llvm::isa<clang::CXXThisExpr>(source) ||
         (name != nullptr && llvm::isa<clang::ParmVarDecl>(name->getDecl()) &&
          name->getDecl()->getType()->isReferenceType());
}

void make_loop(llvm::Function& function, const std::vector<llvm::CallInst*>& calls) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  llvm::BasicBlock* start = entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca(), "again");
  std::vector<llvm::PHINode*> arguments;
  for (llvm::Argument& argument : function.args()) {
    auto* current =
        llvm::PHINode::Create(argument.getType(), 2, argument.getName(), start->begin());
    argument.replaceAllUsesWith(current);
    current->addIncoming(&argument, &entry);
    arguments.push_back(current);
  }
  for (llvm::CallInst* call : calls) {
    llvm::BasicBlock* block = call->getParent();
    block->splitBasicBlock(call);
    block->getTerminator()->setSuccessor(0, start);
    for (unsigned i = 0; i < arguments.size(); ++i)
      arguments[i]->addIncoming(call->getArgOperand(i), block);
  }
  llvm::EliminateUnreachableBlocks(function);
}

}  // namespace

bool is_tail_recursion(const clang::CallExpr& call, const clang::FunctionDecl& function) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || callee->getCanonicalDecl() != function.getCanonicalDecl()) return false;
  const auto* member = dyn_cast<clang::CXXMemberCallExpr>(&call);
  const clang::QualType result = function.getReturnType();
  return (result->isVoidType() || result->isScalarType()) &&
         (member == nullptr || outlives_locals(member->getImplicitObjectArgument())) &&
         llvm::all_of(call.arguments(), outlives_locals) && !has_destructors(function.getBody()) &&
         ends_with(function.getBody(), call, result->isVoidType());
}

void loop_tail_recursion(llvm::Module& module) {
  for (llvm::Function& function : module) {
    std::vector<llvm::CallInst*> calls;
    for (llvm::User* user : function.users())
      if (auto* call = dyn_cast<llvm::CallInst>(user))
        if (call->getFunction() == &function && call->getCalledFunction() == &function)
          calls.push_back(call);
    if (!calls.empty()) make_loop(function, calls);
  }
}

}  // namespace iron::metal
