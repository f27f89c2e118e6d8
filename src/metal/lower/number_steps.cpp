#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using Kind = host::Step::Kind;

std::optional<Kind> kind_of(const llvm::Instruction& instruction) {
  return llvm::StringSwitch<std::optional<Kind>>(callee_name(instruction))
      .Case("__iron_threadgroup_barrier", Kind::threadgroup_barrier)
      .Case("__iron_simdgroup_barrier", Kind::simdgroup_barrier)
      .Case("__iron_simd_shuffle", Kind::shuffle)
      .Case("__iron_simd_ballot", Kind::ballot)
      .Case("__iron_simd_reduce", Kind::reduce)
      .Case("__iron_simdgroup_together", Kind::together)
      .Case("__iron_simdgroup_multiply", Kind::multiply)
      .Default(std::nullopt);
}

std::size_t operand_count(Kind kind, const llvm::CallInst& call) {
  return kind == Kind::reduce ? 1 : call.arg_size();
}

class Numbering {
 public:
  explicit Numbering(Kernel& kernel)
      : kernel_(&kernel), dominators_(kernel.entry()), loops_(dominators_) {}

  void run() {
    llvm::DenseMap<const llvm::Loop*, unsigned> blocks_seen;
    std::vector<std::pair<llvm::Loop*, std::uint32_t>> latches;
    for (llvm::BasicBlock& block : kernel_->entry()) {
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
        if (const auto kind = kind_of(instruction))
          number(llvm::cast<llvm::CallInst>(instruction), *kind);
      }
      for (llvm::Loop* loop = loops_.getLoopFor(&block); loop != nullptr;
           loop = loop->getParentLoop()) {
        if (++blocks_seen[loop] == loop->getNumBlocks() && needs_latch_.contains(loop))
          latches.emplace_back(loop, add({Kind::latch}));
      }
    }
    for (const auto& [loop, step] : latches) wait_at_latches(*loop, step);
  }

 private:
  std::uint32_t add(const host::Step& step) {
    kernel_->image().steps.push_back(step);
    return static_cast<std::uint32_t>(kernel_->image().steps.size() - 1);
  }

  llvm::Value* call_step(Builder& builder, std::uint32_t step,
                         llvm::ArrayRef<llvm::Value*> operands) const {
    std::vector<llvm::Value*> arguments{builder.getInt32(step)};
    arguments.insert(arguments.end(), operands.begin(), operands.end());
    const llvm::FunctionCallee callee = kernel_->module().getOrInsertFunction(
        step_call, llvm::FunctionType::get(builder.getInt64Ty(), {builder.getInt32Ty()}, true));
    llvm::CallInst* call = builder.CreateCall(callee, arguments);
    call->setConvergent();
    return call;
  }

  void number(llvm::CallInst& call, Kind kind) {
    host::Step step{kind, kernel_->site_of(call)};
    if (kind == Kind::reduce) {
      if (!llvm::all_of(llvm::drop_begin(call.args()), llvm::IsaPred<llvm::ConstantInt>))
        throw kernel_->refusal(call, "the kind of this reduction is not a constant");
      step.reduction = static_cast<host::Step::Reduction>(constant_operand(call, 1));
      step.type = static_cast<host::Step::Type>(constant_operand(call, 2));
      step.range = static_cast<host::Step::Range>(constant_operand(call, 3));
      step.width = constant_operand(call, 4) == 4 ? 4 : 32;
    }
    Builder builder(&call);
    std::vector<llvm::Value*> operands;
    for (unsigned i = 0; i < operand_count(kind, call); ++i)
      operands.push_back(builder.CreateZExtOrBitCast(call.getArgOperand(i), builder.getInt32Ty()));
    llvm::Value* results = call_step(builder, add(step), operands);
    for (const auto* loop = loops_.getLoopFor(call.getParent());
         loop != nullptr && kind != Kind::threadgroup_barrier; loop = loop->getParentLoop())
      needs_latch_.insert(loop);
    replace(call,
            call.getType()->isVoidTy() ? nullptr : builder.CreateTrunc(results, call.getType()));
  }

  void wait_at_latches(llvm::Loop& loop, std::uint32_t step) {
    llvm::SmallVector<llvm::BasicBlock*> latches;
    loop.getLoopLatches(latches);
    Builder builder(
        llvm::SplitBlockPredecessors(loop.getHeader(), latches, ".turn", &dominators_, &loops_)
            ->getTerminator());
    call_step(builder, step, {});
  }

  Kernel* kernel_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::DenseSet<const llvm::Loop*> needs_latch_;
};

}  // namespace

void number_steps(Kernel& kernel) { Numbering(kernel).run(); }

}  // namespace iron::metal
