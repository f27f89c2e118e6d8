#include <llvm/IR/AttributeMask.h>

#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using llvm::Instruction;

// Keeps only what says how an argument is passed. The rest are promises that a faulty kernel
// breaks.
llvm::AttributeList without_promises(llvm::LLVMContext& context, const llvm::AttributeList& list,
                                     unsigned arguments) {
  llvm::AttributeList kept;
  for (unsigned i = 0; i < arguments; ++i) {
    if (!list.hasParamAttr(i, llvm::Attribute::ByVal)) continue;
    llvm::AttrBuilder passing(context);
    passing.addByValAttr(list.getParamByValType(i)).addAlignmentAttr(list.getParamAlignment(i));
    kept = kept.addParamAttributes(context, i, passing);
  }
  return kept;
}

void define_division(Instruction& division, Builder& builder) {
  llvm::Type* type = division.getType();
  llvm::Value* divisor = division.getOperand(1);
  llvm::Value* traps = builder.CreateIsNull(divisor);
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    llvm::Value* lowest =
        llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(
        traps,
        builder.CreateAnd(builder.CreateICmpEQ(division.getOperand(0), lowest),
                          builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type))));
  }
  division.setOperand(1, builder.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor));
}

void stop_thread(Kernel& kernel, Builder& builder, llvm::StringRef reason) {
  const llvm::FunctionCallee failed = kernel.module().getOrInsertFunction(
      "__iron_assertion_failed", builder.getVoidTy(), builder.getPtrTy());
  builder.CreateCall(failed, {builder.CreateGlobalString(reason)});
}

void define_intrinsic(Kernel& kernel, llvm::IntrinsicInst& call, Builder& builder) {
  using namespace llvm::Intrinsic;
  switch (call.getIntrinsicID()) {
    case ctlz:
    case cttz:
    case llvm::Intrinsic::abs: return call.setArgOperand(1, builder.getFalse());
    case expect:
    case ptr_annotation: return replace(call, call.getArgOperand(0));
    case trap:
    case debugtrap:
      stop_thread(kernel, builder, "__builtin_trap() is not reached");
      [[fallthrough]];
    case assume:
    case var_annotation:
    case invariant_start:
    case experimental_noalias_scope_decl:
      return replace(call, call.getType()->isVoidTy()
                               ? nullptr
                               : llvm::Constant::getNullValue(call.getType()));
    default: return;
  }
}

void define(Kernel& kernel, Instruction& instruction) {
  instruction.dropPoisonGeneratingFlags();
  instruction.dropUnknownNonDebugMetadata({llvm::LLVMContext::MD_invariant_load,
                                           instruction.getContext().getMDKindID(vector_alignment)});
  Builder builder(&instruction);
  switch (instruction.getOpcode()) {
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
      return instruction.setOperand(
          1, builder.CreateAnd(instruction.getOperand(1),
                               instruction.getType()->getScalarSizeInBits() - 1));
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::URem:
    case Instruction::SRem: return define_division(instruction, builder);
    case Instruction::FPToSI:
    case Instruction::FPToUI: {
      const auto saturating = llvm::isa<llvm::FPToSIInst>(instruction)
                                  ? llvm::Intrinsic::fptosi_sat
                                  : llvm::Intrinsic::fptoui_sat;
      llvm::Value* number = instruction.getOperand(0);
      return replace(instruction,
                     builder.CreateIntrinsic(saturating, {instruction.getType(), number->getType()},
                                             {number}));
    }
    case Instruction::Unreachable:
      return stop_thread(kernel, builder, "__builtin_unreachable() is not reached");
    default: break;
  }
  if (auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction))
    return define_intrinsic(kernel, *intrinsic, builder);
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    call->setAttributes(
        without_promises(call->getContext(), call->getAttributes(), call->arg_size()));
}

}  // namespace

void define_behaviour(Kernel& kernel) {
  for (llvm::Function& function : kernel.module()) {
    if (function.isDeclaration()) continue;
    function.setAttributes(without_promises(function.getContext(), function.getAttributes(),
                                            static_cast<unsigned>(function.arg_size())));
    function.setDoesNotThrow();
    function.addFnAttr(llvm::Attribute::NullPointerIsValid);
    // This stops passes from loading speculatively, which would invent races.
    if (kernel.image().is_checked) function.addFnAttr(llvm::Attribute::SanitizeThread);
    for (Instruction* instruction : all(function)) define(kernel, *instruction);
  }
}

}  // namespace iron::metal
