#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "metal/lower/kernel.h"
#include "metal/lower/polling.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using host::Hooks;
using llvm::Value;

void forward_to_hook(Kernel& kernel, const char* builtin, std::size_t hook) {
  for (llvm::CallInst* call : kernel.calls_of(builtin)) {
    Builder builder(call);
    std::vector<Value*> arguments;
    for (Value* argument : call->args()) {
      arguments.push_back(argument->getType()->isPointerTy()
                              ? builder.CreatePtrToInt(argument, builder.getInt64Ty())
                              : builder.CreateZExt(argument, builder.getInt64Ty()));
    }
    arguments.push_back(builder.getInt32(kernel.site_of(*call)));
    replace(*call, kernel.call_hook(builder, hook, builder.getVoidTy(), arguments));
  }
}

void wait_at_steps(const Kernel& kernel) {
  for (llvm::CallInst* call : kernel.calls_of(step_call)) {
    Builder builder(call);
    const auto operand = [&](std::size_t i) {
      return kernel.thread_field(builder,
                                 offsetof(host::Thread, operands) + (i * sizeof(std::uint32_t)));
    };
    for (unsigned i = 1; i < call->arg_size(); ++i)
      builder.CreateStore(call->getArgOperand(i), operand(i - 1));
    kernel.call_hook(builder, offsetof(Hooks, wait), builder.getVoidTy(), {call->getArgOperand(0)});
    replace(*call, builder.CreateAlignedLoad(call->getType(), operand(0), llvm::Align(4)));
  }
}

void load_arguments(const Kernel& kernel) {
  for (llvm::CallInst* call : kernel.calls_of(argument_call)) {
    Builder builder(call);
    Value* words =
        kernel.load_group_field(builder, builder.getPtrTy(), offsetof(host::Group, arguments));
    const std::uint64_t word =
        (constant_operand(*call, 0) * host::argument_words) + constant_operand(*call, 1);
    replace(*call, builder.CreateLoad(call->getType(),
                                      builder.CreateConstGEP1_64(call->getType(), words, word)));
  }
  for (llvm::CallInst* call : kernel.calls_of(hidden_call)) replace(*call, call->getArgOperand(0));
}

Value* load_place(const Kernel& kernel, Builder& builder, Place which, std::size_t axis) {
  const auto of_thread = [&](std::size_t offset) {
    return kernel.load_thread_field(builder, builder.getInt32Ty(),
                                    offset + (axis * sizeof(std::uint32_t)));
  };
  const auto of_group = [&](std::size_t offset) {
    return kernel.load_group_field(builder, builder.getInt32Ty(),
                                   offset + (axis * sizeof(std::uint32_t)));
  };
  switch (which) {
    case Place::thread_index: return of_thread(offsetof(host::Thread, index));
    case Place::thread: return of_thread(offsetof(host::Thread, position));
    case Place::group: return of_group(offsetof(host::Group, position));
    case Place::group_size: return of_group(offsetof(host::Group, size));
    case Place::dispatch_size: return of_group(offsetof(host::Group, dispatch_size));
    case Place::grid_groups: return of_group(offsetof(host::Group, grid_groups));
    case Place::grid_threads: break;
  }
  return of_group(offsetof(host::Group, grid_threads));
}

void load_places(const Kernel& kernel) {
  for (llvm::CallInst* call : kernel.calls_of(place_call)) {
    Builder builder(call);
    replace(*call, load_place(kernel, builder, static_cast<Place>(constant_operand(*call, 0)),
                              constant_operand(*call, 1)));
  }
}

void call_maths(const Kernel& kernel) {
  for (const std::string name : {"acosh", "asinh", "atanh"}) {
    for (llvm::CallInst* call : kernel.calls_of("__iron_" + name))
      call->setCalledFunction(
          kernel.module().getOrInsertFunction(name + 'f', call->getFunctionType()));
  }
}

// A loop that may be waiting for another thread soon lets the others run.
bool may_poll(const llvm::Loop* loop) { return loop != nullptr && find_poll(*loop) != nullptr; }

void spend_fuel(Kernel& kernel) {
  struct Turn {
    llvm::Instruction* branch;
    std::int32_t cost;
  };
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(kernel.entry(), back_edges);
  const llvm::LoopInfo loops((llvm::DominatorTree(kernel.entry())));
  std::vector<Turn> turns;
  for (llvm::BasicBlock& block : kernel.entry()) {
    const auto* edge =
        llvm::find_if(back_edges, [&](const auto& candidate) { return candidate.first == &block; });
    if (edge != back_edges.end())
      turns.push_back({block.getTerminator(),
                       may_poll(loops.getLoopFor(edge->second)) ? host::polling_cost : 1});
  }
  for (const auto& [branch, cost] : turns) {
    Builder builder(branch);
    Value* field = kernel.thread_field(builder, offsetof(host::Thread, fuel));
    Value* left = builder.CreateSub(builder.CreateLoad(builder.getInt32Ty(), field),
                                    builder.getInt32(static_cast<std::uint32_t>(cost)));
    builder.CreateStore(left, field);
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        builder.CreateIsNeg(left), branch->getIterator(), false,
        llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
    kernel.call_hook(builder, offsetof(Hooks, rest), builder.getVoidTy(),
                     {builder.getInt32(kernel.site_of(*branch))});
  }
}

}  // namespace

void call_runtime(Kernel& kernel) {
  kernel.image().has_fences = !kernel.calls_of("__iron_fence").empty();
  forward_to_hook(kernel, "__iron_fence", offsetof(Hooks, fence));
  forward_to_hook(kernel, "__iron_texel_outside", offsetof(Hooks, texel_outside));
  forward_to_hook(kernel, "__iron_log_argument", offsetof(Hooks, log_argument));
  forward_to_hook(kernel, "__iron_log", offsetof(Hooks, log));
  forward_to_hook(kernel, "__iron_assertion_failed", offsetof(Hooks, assertion_failed));
  forward_to_hook(kernel, outside_call, offsetof(Hooks, outside));
  wait_at_steps(kernel);
  load_arguments(kernel);
  load_places(kernel);
  call_maths(kernel);
  if (!kernel.image().runs_in_loops) spend_fuel(kernel);
}

}  // namespace iron::metal
