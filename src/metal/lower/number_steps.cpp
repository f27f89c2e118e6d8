#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "metal/lower/kernel.h"
#include "metal/lower/source_order.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using Kind = host::Step::Kind;

class Numbering {
 public:
  explicit Numbering(Kernel& kernel)
      : kernel_(&kernel), loops_(llvm::DominatorTree(kernel.entry())) {}

  void number(llvm::CallInst& call, Kind kind) {
    std::vector<host::Step>& steps = kernel_->image().steps;
    Builder builder(&call);
    std::vector<llvm::Value*> arguments{builder.getInt32(static_cast<std::uint32_t>(steps.size()))};
    steps.push_back(describe(call, kind));
    for (unsigned i = 0; i < (kind == Kind::reduce ? 1 : call.arg_size()); ++i)
      arguments.push_back(builder.CreateZExtOrBitCast(call.getArgOperand(i), builder.getInt32Ty()));
    if (kind == Kind::threadgroup_barrier && kernel_->image().is_checked)
      arguments.push_back(hash_of_turns(builder));

    auto* type = llvm::FunctionType::get(builder.getInt64Ty(), {builder.getInt32Ty()}, true);
    llvm::CallInst* step =
        builder.CreateCall(kernel_->module().getOrInsertFunction(step_call, type), arguments);
    step->setConvergent();
    replace(call, call.getType()->isVoidTy() ? nullptr : builder.CreateTrunc(step, call.getType()));
  }

 private:
  host::Step describe(const llvm::CallInst& call, Kind kind) const {
    host::Step step{kind, kernel_->site_of(call)};
    if (kind != Kind::reduce) return step;
    if (!llvm::all_of(llvm::drop_begin(call.args()), llvm::IsaPred<llvm::ConstantInt>))
      throw kernel_->refusal(call, "the kind of this reduction is not a constant");
    step.reduction = static_cast<host::Step::Reduction>(constant_operand(call, 1));
    step.type = static_cast<host::Step::Type>(constant_operand(call, 2));
    step.range = static_cast<host::Step::Range>(constant_operand(call, 3));
    step.width = constant_operand(call, 4) == 4 ? 4 : 32;
    return step;
  }

  // Threads that meet at a barrier must be in the same turn of every loop around it.
  llvm::Value* hash_of_turns(Builder& builder) {
    llvm::Value* hash = builder.getInt32(0);
    for (const llvm::Loop* loop = loops_.getLoopFor(builder.GetInsertBlock()); loop != nullptr;
         loop = loop->getParentLoop())
      hash =
          builder.CreateAdd(builder.CreateMul(hash, builder.getInt32(0x9E3779B1)), turns_of(*loop));
    return hash;
  }

  llvm::Value* turns_of(const llvm::Loop& loop) {
    llvm::PHINode*& turns = turns_[&loop];
    if (turns != nullptr) return turns;
    llvm::BasicBlock* header = loop.getHeader();
    Builder builder(header, header->getFirstNonPHIIt());
    turns = builder.CreatePHI(builder.getInt32Ty(), 2);
    llvm::Value* next = builder.CreateAdd(turns, builder.getInt32(1));
    for (llvm::BasicBlock* from : llvm::predecessors(header))
      turns->addIncoming(loop.contains(from) ? next : builder.getInt32(0), from);
    return turns;
  }

  Kernel* kernel_;
  llvm::LoopInfo loops_;
  llvm::DenseMap<const llvm::Loop*, llvm::PHINode*> turns_;
};

}  // namespace

void number_steps(Kernel& kernel) {
  struct Call {
    SourcePath path;
    llvm::CallInst* call;
    Kind kind;
  };
  std::vector<Call> calls;
  for (llvm::CallInst* call : all<llvm::CallInst>(kernel.entry())) {
    if (const auto kind = step_kind(*call)) calls.push_back({path_of(*call), call, *kind});
  }
  llvm::sort(calls, [](const Call& a, const Call& b) { return a.path < b.path; });
  Numbering numbering(kernel);
  for (const Call& found : calls) numbering.number(*found.call, found.kind);
}

}  // namespace iron::metal
