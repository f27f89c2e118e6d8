#include "metal/lower/large_kernels.h"

#include "metal/lower/kernel.h"

namespace iron::metal {

bool is_large(const llvm::Function& function) {
  constexpr unsigned large_kernel = 20'000;
  constexpr unsigned large_block = 12'000;
  return function.getInstructionCount() > large_kernel ||
         llvm::any_of(function,
                      [](const llvm::BasicBlock& block) { return block.size() > large_block; });
}

void split_long_blocks(llvm::Function& function, unsigned longest) {
  const std::vector<llvm::Instruction*> instructions = all(function);
  unsigned length = 0;
  for (llvm::Instruction* instruction : llvm::reverse(instructions)) {
    length = instruction->isTerminator() ? 0 : length + 1;
    // Variables must stay in the first block.
    if (llvm::isa<llvm::AllocaInst>(instruction) && instruction->getParent()->isEntryBlock())
      return;
    if (length < longest || llvm::isa<llvm::PHINode>(instruction)) continue;
    instruction->getParent()->splitBasicBlock(instruction);
    length = 0;
  }
}

}  // namespace iron::metal
