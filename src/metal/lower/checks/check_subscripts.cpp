#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using llvm::GetElementPtrInst;

/// Return what reads or writes at an address, or passes it on as a reference, or else null
llvm::Instruction* access_through(llvm::Value& address) {
  for (const llvm::Use& use : address.uses()) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    const auto* part = llvm::dyn_cast<GetElementPtrInst>(user);
    if (llvm::getLoadStorePointerOperand(user) == &address || llvm::isa<llvm::MemIntrinsic>(user) ||
        (call != nullptr && call->getParamDereferenceableBytes(use.getOperandNo()) > 0) ||
        (llvm::isa<llvm::ReturnInst>(user) &&
         user->getFunction()->getAttributes().getRetDereferenceableBytes() > 0))
      return user;
    // A step from the address itself is arithmetic, which may leave the row on purpose.
    if (llvm::isa<llvm::AddrSpaceCastInst>(user) ||
        (part != nullptr && part->getNumIndices() > 1)) {
      if (llvm::Instruction* access = access_through(*user)) return access;
    }
  }
  return nullptr;
}

/// Whether it is a last member of at most one element, which stands for any number of them
bool is_open_ended(const GetElementPtrInst& element) {
  if (element.getSourceElementType()->getArrayNumElements() > 1) return false;
  const auto* member = llvm::dyn_cast<GetElementPtrInst>(element.getPointerOperand());
  if (member == nullptr || member->getNumIndices() != 2) return true;
  const llvm::Type* whole = member->getSourceElementType();
  if (!whole->isStructTy()) return false;
  // clang spells out the padding after the last member as bytes.
  return llvm::all_of(llvm::drop_begin(whole->subtypes(), constant_operand(*member, 2) + 1),
                      [](const llvm::Type* later) {
                        return later->isArrayTy() && later->getArrayElementType()->isIntegerTy(8);
                      });
}

bool is_subscript_of_a_part(const GetElementPtrInst& address) {
  llvm::Type* array = address.getSourceElementType();
  if (!array->isArrayTy() || address.getNumIndices() != 2 || is_open_ended(address)) return false;
  const llvm::Value* base = address.getPointerOperand();
  const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(base);
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base);
  return (variable == nullptr || variable->getAllocatedType() != array) &&
         (global == nullptr || global->getValueType() != array);
}

}  // namespace

void check_subscripts(Kernel& kernel) {
  for (llvm::Function& function : kernel.module()) {
    for (GetElementPtrInst* address : all<GetElementPtrInst>(function)) {
      llvm::Instruction* access =
          is_subscript_of_a_part(*address) ? access_through(*address) : nullptr;
      if (access == nullptr) continue;
      Builder builder(access);
      builder.CreateCall(
          kernel.module().getOrInsertFunction(index_call, builder.getVoidTy(), builder.getInt64Ty(),
                                              builder.getInt64Ty()),
          {builder.CreateSExt(address->getOperand(2), builder.getInt64Ty()),
           builder.getInt64(address->getSourceElementType()->getArrayNumElements())});
    }
    prune_subscripts(function);
  }
}

void prune_subscripts(llvm::Function& function) {
  if (function.getParent()->getFunction(index_call) == nullptr) return;
  for (llvm::CallInst* call : all<llvm::CallInst>(function)) {
    if (callee_name(*call) == index_call &&
        llvm::all_of(call->args(), llvm::IsaPred<llvm::ConstantInt>) &&
        constant_operand(*call, 0) < constant_operand(*call, 1))
      call->eraseFromParent();
  }
}

}  // namespace iron::metal
