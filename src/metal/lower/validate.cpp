#include <llvm/ADT/StringSet.h>

#include <llvm/Demangle/Demangle.h>

#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

// Anything else would be looked up in the host's libraries.
bool is_provided(const llvm::Function& function) {
  static const llvm::StringSet<> maths{
      "acosf",  "acoshf", "asinf",      "asinhf", "atanf", "atan2f", "atanhf", "cosf", "coshf",
      "expf",   "exp2f",  "exp10f",     "fdimf",  "fmodf", "ilogbf", "ldexpf", "logf", "log2f",
      "log10f", "powf",   "nextafterf", "sinf",   "sinhf", "sqrtf",  "tanf",   "tanhf"};
  if (function.isIntrinsic())
    return !function.isTargetIntrinsic() && function.doesNotAccessMemory();
  const llvm::StringRef name = function.getName();
  return name.starts_with("__iron_") || name.starts_with("iron.") || maths.contains(name);
}

void refuse_unsupported(Kernel& kernel, const llvm::Instruction& instruction) {
  if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      variable != nullptr && !variable->isStaticAlloca())
    throw kernel.refusal(instruction, "Metal has no arrays of variable length");
  if (llvm::isa<llvm::VAArgInst, llvm::IndirectBrInst, llvm::CallBrInst>(instruction))
    throw kernel.refusal(instruction,
                         formatted("Iron does not support {}", instruction.getOpcodeName()));
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || llvm::isa<llvm::MemIntrinsic>(call)) return;
  const llvm::Function* callee = call->getCalledFunction();
  if (call->isInlineAsm()) throw kernel.refusal(*call, "Metal has no inline assembly");
  if (callee == nullptr)
    throw kernel.refusal(
        *call, "Iron does not support a call through a pointer that is chosen at run time");
  if (!is_provided(*callee))
    throw kernel.refusal(
        *call, formatted("Iron has not implemented '{}'", llvm::demangle(callee->getName())));
}

}  // namespace

void validate(Kernel& kernel) {
  for (const llvm::Instruction* instruction : all(kernel.entry()))
    refuse_unsupported(kernel, *instruction);
  for (const llvm::GlobalVariable& global : kernel.module().globals()) {
    if (global.isDeclaration())
      throw kernel.refusal(kernel.entry().front().front(),
                           formatted("'{}' has no definition", llvm::demangle(global.getName())));
  }

  std::vector<abi::MetalParameter>& parameters = kernel.reflection().parameters;
  for (abi::MetalParameter& parameter : parameters) parameter.is_used = false;
  for (const llvm::CallInst* call : kernel.calls_of(argument_call))
    parameters.at(constant_operand(*call, 0)).is_used = true;
  for (const llvm::GlobalVariable& global : kernel.module().globals()) {
    if (global.getAddressSpace() == threadgroup_space)
      kernel.reflection().threadgroup_bytes +=
          kernel.layout().getTypeAllocSize(global.getValueType());
  }
}

}  // namespace iron::metal
