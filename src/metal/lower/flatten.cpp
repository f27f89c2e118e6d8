#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "metal/lower/kernel.h"
#include "metal/lower/large_kernels.h"
#include "metal/lower/source_order.h"
#include "metal/lower/stages.h"
#include "metal/lower/target.h"

namespace iron::metal {
namespace {

// Far above real kernels. It is there for calls that multiply without end.
constexpr std::size_t max_instructions = 1'000'000;

// LLVM deletes an access that is plainly outside its variable, and promotes one that is misaligned
// in it. So its pointer is hidden first.
void hide_if_stray(const Kernel& kernel, llvm::Use& pointer, std::uint64_t bytes,
                   llvm::MaybeAlign alignment) {
  llvm::APInt offset(64, 0);
  const llvm::Value* object =
      pointer->stripAndAccumulateConstantOffsets(kernel.layout(), offset, true);
  llvm::Type* type = nullptr;
  if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(object))
    type = variable->getAllocatedType();
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object))
    type = global->getValueType();
  if (type == nullptr || !type->isSized()) return;
  const std::uint64_t size = kernel.layout().getTypeAllocSize(type);
  if (offset.ule(size) && bytes <= size - offset.getZExtValue() &&
      llvm::isAligned(alignment.valueOrOne(), offset.getZExtValue()))
    return;
  Builder builder(llvm::cast<llvm::Instruction>(pointer.getUser()));
  llvm::Value* address = builder.CreatePtrToInt(pointer, builder.getInt64Ty());
  pointer.set(builder.CreateIntToPtr(
      kernel.call_stand_in(builder, hidden_call, address->getType(), {address}),
      pointer->getType()));
}

void hide_stray_accesses(const Kernel& kernel, llvm::Function& function) {
  for (llvm::Instruction* access : all(function)) {
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)) {
      hide_if_stray(kernel, access->getOperandUse(access->getNumOperands() - 1),
                    kernel.layout().getTypeStoreSize(llvm::getLoadStoreType(access)),
                    llvm::getLoadStoreAlignment(access));
    } else if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(access);
               block != nullptr && llvm::isa<llvm::ConstantInt>(block->getLength())) {
      hide_if_stray(kernel, block->getRawDestUse(), constant_operand(*block, 2),
                    block->getDestAlign());
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(block))
        hide_if_stray(kernel, copy->getRawSourceUse(), constant_operand(*copy, 2),
                      copy->getSourceAlign());
    }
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

void promote_variables(Kernel& kernel, Target& target, llvm::Function& function) {
  // For each variable, promotion may walk a whole block, and it may walk all the blocks.
  constexpr unsigned balanced_length = 1024;
  if (is_large(function)) split_long_blocks(function, balanced_length);
  if (kernel.image().is_checked) {
    target.run("mem2reg", function);
    hide_stray_accesses(kernel, function);
  }
  target.run("sroa<preserve-cfg>,dce", function);
  prune_subscripts(function);
}

// Inlines from the leaves up, so that each function is made small once.
class Inliner {
 public:
  Inliner(Kernel& kernel, Target& target)
      : kernel_(&kernel),
        target_(&target),
        has_large_function_(llvm::any_of(kernel.module(), is_large)) {}

  void flatten(llvm::Function& function) {
    if (sizes_.contains(&function)) return;
    open_.insert(&function);
    for (llvm::CallInst* call : all<llvm::CallInst>(function)) flat_callee(*call);
    record_source_order(function);
    // SROA walks a whole block for each variable that is passed to a call.
    if (is_large(function)) inline_calls(function);
    // Promoting a variable that holds a function's address makes more calls direct.
    do {
      promote_variables(*kernel_, *target_, function);
    } while (inline_calls(function));
    if (has_large_function_ && !waits_at_steps(function)) straighten(function);
    open_.erase(&function);
    sizes_[&function] = function.getInstructionCount();
  }

 private:
  // Each variable of a caller costs time for each of its blocks, so small branches and loops go.
  void straighten(llvm::Function& function) {
    if (is_large(function)) return;
    zero_undefined_operands(function);
    target_->run("simplifycfg,loop(loop-unroll-full),instsimplify,simplifycfg", function);
    promote_variables(*kernel_, *target_, function);
  }

  // Returns null if there is no body to inline.
  llvm::Function* flat_callee(const llvm::CallInst& call) {
    llvm::Function* callee = call.getCalledFunction();
    if (callee == nullptr || callee->isDeclaration()) return nullptr;
    if (open_.contains(callee)) throw kernel_->refusal(call, "Iron does not support recursion");
    flatten(*callee);
    return callee;
  }

  bool inline_calls(llvm::Function& function) {
    bool inlined = false;
    std::size_t size = function.getInstructionCount();
    // Inlining moves all that follows a call in its block, so the last goes first.
    const std::vector<llvm::CallInst*> calls = all<llvm::CallInst>(function);
    for (llvm::CallInst* call : llvm::reverse(calls)) {
      llvm::Function* callee = flat_callee(*call);
      if (callee == nullptr) continue;
      size += sizes_[callee];
      if (size > max_instructions)
        throw kernel_->refusal(
            *call,
            formatted(
                "with its calls inlined, this has over {} instructions, which is Iron's limit",
                max_instructions));
      const SourcePath path = path_of(*call);
      llvm::InlineFunctionInfo info;
      const llvm::InlineResult result = llvm::InlineFunction(*call, info, false, nullptr, false);
      if (!result.isSuccess())
        throw kernel_->refusal(
            *call, formatted("Iron cannot inline this call: {}", result.getFailureReason()));
      for (llvm::CallBase* inner : info.InlinedCallSites) prefix_path(*inner, path);
      inlined = true;
    }
    return inlined;
  }

  Kernel* kernel_;
  Target* target_;
  bool has_large_function_;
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

}  // namespace

void flatten(Kernel& kernel, Target& target) {
  for (llvm::Function& function : kernel.module()) zero_undefined_operands(function);
  Inliner(kernel, target).flatten(kernel.entry());
  target.run("globaldce", kernel.module());
  localize_initialized_globals(kernel);
  promote_variables(kernel, target, kernel.entry());
  zero_undefined_operands(kernel.entry());
}

}  // namespace iron::metal
