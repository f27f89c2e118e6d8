#include "metal/frontend/checks/alignment.h"

#include <clang/AST/Expr.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "metal/frontend/ast.h"
#include "metal/frontend/frontend.h"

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

void demand_alignment(const clang::ASTContext& ast, clang::ExplicitCastExpr& cast,
                      bool is_checked) {
  const auto is_demanded = [&](clang::QualType target) {
    return space_of(target) == Space::threadgroup || space_of(target) == Space::device ||
           (is_checked && space_of(target) == Space::thread);
  };
  const clang::QualType type = cast.getType();
  clang::Expr* source = cast.getSubExpr();
  if (cast.getCastKind() == clang::CK_BitCast && type->isPointerType()) {
    if (is_demanded(type->getPointeeType())) cast.setSubExpr(opaque(ast, source));
  } else if (cast.getCastKind() == clang::CK_LValueBitCast && is_demanded(type) &&
             space_of(type) == space_of(source->getType())) {
    clang::Expr* address =
        unary(ast, clang::UO_AddrOf, source, ast.getPointerType(source->getType()));
    address = clang::ImplicitCastExpr::Create(ast, ast.getPointerType(type), clang::CK_BitCast,
                                              address, nullptr, clang::VK_PRValue, {});
    cast.setSubExpr(unary(ast, clang::UO_Deref, opaque(ast, address), type));
    cast.setCastKind(clang::CK_NoOp);
  }
}

std::vector<clang::QualType> vector_types(clang::ASTContext& ast) {
  const auto* library = ast.getTranslationUnitDecl()
                            ->lookup(&ast.Idents.get("__iron"))
                            .find_first<clang::NamespaceDecl>();
  std::vector<clang::QualType> types;
  for (const clang::ClassTemplateSpecializationDecl* vector :
       library->lookup(&ast.Idents.get("vector"))
           .find_first<clang::ClassTemplateDecl>()
           ->specializations()) {
    if (vector->isCompleteDefinition() && vector->getTemplateArgs()[1].getAsIntegral().isZero())
      types.emplace_back(ast.getCanonicalTagType(vector));
  }
  return types;
}

void mark_components(llvm::Module& module, const VectorAlignments& alignments) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
      if (address == nullptr) continue;
      // A subscript steps from the first component.
      const auto* first = llvm::dyn_cast<llvm::GetElementPtrInst>(address->getPointerOperand());
      const bool is_subscript =
          first != nullptr && first->hasAllZeroIndices() && address->getNumIndices() == 1;
      const llvm::GetElementPtrInst* component = is_subscript ? first : address;
      const unsigned alignment = alignments.lookup(component->getSourceElementType());
      if (alignment == 0 || component->getNumIndices() != 2) continue;
      llvm::Constant* bytes =
          llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), alignment);
      address->setMetadata(
          vector_alignment,
          llvm::MDNode::get(module.getContext(), llvm::ConstantAsMetadata::get(bytes)));
    }
  }
}

}  // namespace iron::metal
