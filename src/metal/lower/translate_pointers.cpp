#include "metal/lower/translate_pointers.h"

#include <llvm/Analysis/ValueTracking.h>

#include "metal/lower/kernel.h"

namespace iron::metal {
namespace {

using llvm::Value;

/// Return the pointer that a value is, or is the integer of, if it may be to a buffer
Value* buffer_pointer(Kernel& kernel, Value* value) {
  if (callee_name(*value) == argument_call) {
    const auto& argument = llvm::cast<llvm::CallInst>(*value);
    const bool is_buffer = kernel.reflection().parameters[constant_operand(argument, 0)].kind ==
                           abi::MetalParameter::Kind::buffer;
    return is_buffer && constant_operand(argument, 1) == 0 ? value : nullptr;
  }
  if (auto* address = llvm::dyn_cast<llvm::PtrToIntInst>(value);
      address != nullptr && address->getType()->isIntegerTy(64))
    value = address->getPointerOperand();
  if (!value->getType()->isPointerTy() ||
      value->getType()->getPointerAddressSpace() == threadgroup_space)
    return nullptr;
  return llvm::isa<llvm::AllocaInst, llvm::Constant>(llvm::getUnderlyingObjectAggressive(value))
             ? nullptr
             : value;
}

void translate(const Kernel& kernel, llvm::Use& use, std::size_t hook) {
  Builder builder(llvm::cast<llvm::Instruction>(use.getUser()));
  Value* address = builder.CreateBitOrPointerCast(use, builder.getInt64Ty());
  use.set(builder.CreateBitOrPointerCast(
      kernel.call_hook(builder, hook, builder.getInt64Ty(), {address}), use->getType()));
}

bool may_relate_two_views(Kernel& kernel, llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::ICmpInst>(instruction) && instruction.getOpcode() != llvm::Instruction::Sub)
    return false;
  const Value* left = buffer_pointer(kernel, instruction.getOperand(0));
  const Value* right = buffer_pointer(kernel, instruction.getOperand(1));
  return left != nullptr && right != nullptr &&
         llvm::getUnderlyingObjectAggressive(left) != llvm::getUnderlyingObjectAggressive(right);
}

bool makes_a_pointer(const llvm::Instruction& instruction) {
  if (!instruction.getType()->isPointerTy()) return false;
  if (llvm::isa<llvm::LoadInst>(instruction))
    return !instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load);
  return llvm::isa<llvm::IntToPtrInst>(instruction) &&
         callee_name(*instruction.getOperand(0)) != argument_call;
}

}  // namespace

void translate_pointers(Kernel& kernel) {
  for (llvm::Instruction* instruction : all(kernel.entry())) {
    kernel.image().follows_pointers |= makes_a_pointer(*instruction);
    if (may_relate_two_views(kernel, *instruction)) {
      for (llvm::Use& operand : instruction->operands())
        translate(kernel, operand, offsetof(host::Hooks, comparable));
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction);
               store != nullptr && buffer_pointer(kernel, store->getValueOperand()) != nullptr &&
               buffer_pointer(kernel, store->getPointerOperand()) != nullptr) {
      kernel.image().stores_pointers = true;
      translate(kernel, store->getOperandUse(0), offsetof(host::Hooks, lasting));
    }
  }
}

}  // namespace iron::metal
