#include "metal/lower/source_order.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace iron::metal {
namespace {

using Kind = host::Step::Kind;

constexpr const char* path_kind = "iron.path";
constexpr llvm::StringLiteral latch_call = "iron.latch";

// What a function's calls may lead to, which its callers need to know.
constexpr const char* has_steps = "iron-has-steps";
constexpr const char* has_simd_steps = "iron-has-simd-steps";

void set_path(llvm::Instruction& call, const SourcePath& path) {
  llvm::Constant* numbers = llvm::ConstantDataArray::get(call.getContext(), path);
  call.setMetadata(path_kind,
                   llvm::MDNode::get(call.getContext(), llvm::ConstantAsMetadata::get(numbers)));
}

bool leads_to(const llvm::Instruction& instruction, llvm::StringRef steps) {
  if (const auto kind = step_kind(instruction))
    return steps == has_steps || kind != Kind::threadgroup_barrier;
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr &&
         (call->getCalledFunction() == nullptr || call->getCalledFunction()->hasFnAttribute(steps));
}

bool follows_a_loop(const llvm::BasicBlock& block) {
  const llvm::StringRef name = block.getName().rtrim("0123456789");
  return name == "for.end" || name == "while.end" || name == "do.end";
}

// Returns the last block of a loop as it was written. To LLVM, what leads to a `break` is outside.
llvm::BasicBlock* last_block_of(const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  llvm::BasicBlock* last = loop.getHeader();
  for (unsigned seen = 1; seen < loop.getNumBlocks() && last->getNextNode() != nullptr;) {
    last = last->getNextNode();
    if (loop.contains(last)) ++seen;
  }
  for (llvm::BasicBlock* next = last->getNextNode();
       next != nullptr && !follows_a_loop(*next) && dominators.dominates(loop.getHeader(), next);
       next = next->getNextNode())
    last = next;
  return last;
}

bool holds_simd_steps(const llvm::BasicBlock& first, const llvm::BasicBlock& last) {
  return std::any_of(first.getIterator(), std::next(last.getIterator()),
                     [](const llvm::BasicBlock& block) {
                       return llvm::any_of(block, [](const llvm::Instruction& instruction) {
                         return leads_to(instruction, has_simd_steps);
                       });
                     });
}

void wait_at_latch(llvm::Loop& loop, std::uint64_t number, llvm::DominatorTree& dominators,
                   llvm::LoopInfo& loops) {
  llvm::SmallVector<llvm::BasicBlock*> latches;
  loop.getLoopLatches(latches);
  const llvm::DebugLoc location = latches.front()->getTerminator()->getDebugLoc();
  Builder builder(
      llvm::SplitBlockPredecessors(loop.getHeader(), latches, ".turn", &dominators, &loops)
          ->getTerminator());
  builder.SetCurrentDebugLocation(location);
  llvm::Module& module = *loop.getHeader()->getModule();
  set_path(*builder.CreateCall(module.getOrInsertFunction(latch_call, builder.getVoidTy())),
           {number});
}

}  // namespace

std::optional<Kind> step_kind(const llvm::Instruction& instruction) {
  return llvm::StringSwitch<std::optional<Kind>>(callee_name(instruction))
      .Case("__iron_threadgroup_barrier", Kind::threadgroup_barrier)
      .Case("__iron_simdgroup_barrier", Kind::simdgroup_barrier)
      .Case("__iron_simd_shuffle", Kind::shuffle)
      .Case("__iron_simd_ballot", Kind::ballot)
      .Case("__iron_simd_reduce", Kind::reduce)
      .Case("__iron_simdgroup_together", Kind::together)
      .Case("__iron_simdgroup_multiply", Kind::multiply)
      .Case(latch_call, Kind::latch)
      .Default(std::nullopt);
}

void record_source_order(llvm::Function& function) {
  for (const char* steps : {has_steps, has_simd_steps}) {
    const auto leads = [&](const llvm::Instruction& instruction) {
      return leads_to(instruction, steps);
    };
    if (llvm::any_of(llvm::instructions(function), leads)) function.addFnAttr(steps);
  }
  if (!function.hasFnAttribute(has_steps)) return;

  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::DenseMap<const llvm::BasicBlock*, std::vector<llvm::Loop*>> ending_at;  // Inner ones first.
  const auto outer_first = loops.getLoopsInPreorder();
  for (llvm::Loop* loop : llvm::reverse(outer_first)) {
    const llvm::BasicBlock* last = last_block_of(*loop, dominators);
    if (holds_simd_steps(*loop->getHeader(), *last)) ending_at[last].push_back(loop);
  }
  std::uint64_t number = 0;
  std::vector<std::pair<llvm::Loop*, std::uint64_t>> latches;
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction& instruction : block) {
      if (leads_to(instruction, has_steps)) set_path(instruction, {++number});
    }
    for (llvm::Loop* loop : ending_at.lookup(&block)) latches.emplace_back(loop, ++number);
  }
  for (const auto& [loop, place] : latches) wait_at_latch(*loop, place, dominators, loops);
}

bool waits_at_steps(const llvm::Function& function) { return function.hasFnAttribute(has_steps); }

SourcePath path_of(const llvm::Instruction& call) {
  SourcePath path;
  if (const llvm::MDNode* node = call.getMetadata(path_kind)) {
    const auto* numbers = llvm::mdconst::extract<llvm::ConstantDataArray>(node->getOperand(0));
    for (unsigned i = 0; i < numbers->getNumElements(); ++i)
      path.push_back(numbers->getElementAsInteger(i));
  }
  return path;
}

void prefix_path(llvm::Instruction& call, SourcePath outer) {
  const SourcePath inner = path_of(call);
  if (inner.empty()) return;
  outer.insert(outer.end(), inner.begin(), inner.end());
  set_path(call, outer);
}

}  // namespace iron::metal
