#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "metal/lower/host_target.h"
#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

// Far above real kernels. It is there for calls that multiply without end.
constexpr std::size_t max_instructions = 1'000'000;

constexpr const char* promote_variables = "sroa<preserve-cfg>,dce";

// Inlines from the leaves up, so that each function is made small once.
class Inliner {
 public:
  Inliner(Kernel& kernel, HostTarget& target) : kernel_(&kernel), target_(&target) {}

  void flatten(llvm::Function& function) {
    if (sizes_.contains(&function)) return;
    open_.insert(&function);
    // Promoting a variable that holds a function's address makes more calls direct.
    do {
      target_->run(promote_variables, function);
    } while (inline_calls(function));
    open_.erase(&function);
    sizes_[&function] = function.getInstructionCount();
  }

 private:
  bool inline_calls(llvm::Function& function) {
    bool inlined = false;
    std::size_t size = function.getInstructionCount();
    for (llvm::CallInst* call : all<llvm::CallInst>(function)) {
      llvm::Function* callee = call->getCalledFunction();
      if (callee == nullptr || callee->isDeclaration()) continue;
      if (open_.contains(callee)) throw kernel_->refusal(*call, "Iron does not support recursion");
      flatten(*callee);
      size += sizes_[callee];
      if (size > max_instructions)
        throw kernel_->refusal(
            *call,
            formatted(
                "with its calls inlined, this has over {} instructions, which is Iron's limit",
                max_instructions));
      llvm::InlineFunctionInfo info;
      const llvm::InlineResult result = llvm::InlineFunction(*call, info, false, nullptr, false);
      if (!result.isSuccess())
        throw kernel_->refusal(
            *call, formatted("Iron cannot inline this call: {}", result.getFailureReason()));
      inlined = true;
    }
    return inlined;
  }

  Kernel* kernel_;
  HostTarget* target_;
  llvm::DenseSet<llvm::Function*> open_;
  llvm::DenseMap<llvm::Function*, std::size_t> sizes_;
};

// Each thread works out the program-scope constants for itself, which nearly always folds away.
void localize_initialized_globals(Kernel& kernel) {
  for (llvm::GlobalVariable& global : llvm::make_early_inc_range(kernel.module().globals())) {
    if (global.isConstant() || global.isDeclaration() ||
        global.getAddressSpace() == threadgroup_space)
      continue;
    llvm::convertUsersOfConstantsToInstructions({&global}, &kernel.entry());
    Builder builder(&kernel.entry().getEntryBlock(), kernel.entry().getEntryBlock().begin());
    llvm::AllocaInst* local = builder.CreateAlloca(global.getValueType());
    local->setAlignment(global.getAlign().value_or(local->getAlign()));
    global.replaceUsesWithIf(
        builder.CreateAddrSpaceCast(local, global.getType()),
        [](const llvm::Use& use) { return llvm::isa<llvm::Instruction>(use.getUser()); });
    global.setConstant(true);
    builder.CreateMemCpy(local, {}, &global, {},
                         kernel.layout().getTypeAllocSize(global.getValueType()));
  }
}

// Passes take a branch on LLVM's undefined values to mean that it is never reached.
void zero_undefined_operands(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (llvm::Use& operand : instruction.operands()) {
      if (llvm::isa<llvm::UndefValue>(operand))
        operand.set(llvm::Constant::getNullValue(operand->getType()));
    }
  }
}

}  // namespace

void flatten(Kernel& kernel, HostTarget& target) {
  for (llvm::Function& function : kernel.module()) zero_undefined_operands(function);
  Inliner(kernel, target).flatten(kernel.entry());
  target.run("globaldce", kernel.module());
  localize_initialized_globals(kernel);
  target.run(promote_variables, kernel.entry());
  zero_undefined_operands(kernel.entry());
}

}  // namespace iron::metal
