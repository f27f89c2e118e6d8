#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "metal/lower/large_kernels.h"
#include "metal/lower/ptx/stages.h"
#include "metal/lower/ptx/warp.h"
#include "metal/lower/target.h"
#include "support/files.h"

namespace iron::metal::ptx {
namespace {

// Promotion has just split each vector into its components, and they are still side by side.
constexpr const char* merge_accesses = "function(load-store-vectorizer)";

constexpr const char* count_turns =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,indvars))";

// Unrolls and promotes, and does not yet vectorise, which would hide the types of operands.
constexpr const char* simplify = "thinlto-pre-link<O3>";

// The driver's time grows with the square of a block's length, and it joins blocks that a plain
// branch parts. It cannot foresee that this loop runs once. Nor is a load reused past one, so few
// values live for long.
void cut_long_blocks(llvm::Function& function) {
  constexpr unsigned longest = 1024;
  llvm::InlineAsm* cut = llvm::InlineAsm::get(
      llvm::FunctionType::get(llvm::Type::getVoidTy(function.getContext()), false),
      "{ .reg .pred p; .reg .b32 c; L: mov.u32 c, %clock_hi; setp.lt.s32 p, c, 0; @p bra.uni L; }",
      "", true);
  for (llvm::BasicBlock& block : function) {
    unsigned length = 0;
    for (llvm::Instruction& instruction :
         llvm::make_range(block.getFirstInsertionPt(), block.end())) {
      if (++length % longest == 0) llvm::IRBuilder<>(&instruction).CreateCall(cut);
    }
  }
}

}  // namespace

// The driver compiles PTX for any later GPU too. This version of it needs the driver of CUDA 12.0.
std::unique_ptr<llvm::TargetMachine> gpu_machine(unsigned capability) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw system_error("LLVM cannot compile for NVIDIA's GPUs: {}", problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, capability >= 90 ? "sm_90" : "sm_80", "+ptx80", options,
                                  std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

void lower_to_ptx(Kernel& kernel, Target& target, const abi::MetalRequest& request) {
  llvm::Module& module = kernel.module();
  const Warp warp(kernel);
  write_messages(kernel);
  llvm::StripDebugInfo(module);
  generalize_constant_pointers(kernel);
  target.run("function(infer-address-spaces),globaldce", module);
  generalize_local_pointers(kernel);
  target.run("globaldce", module);
  synchronize_lanes(kernel, warp);
  read_launch(kernel, warp);
  link_maths(kernel, request);

  // The driver optimises it again. Only tensor cores need that to have been done here.
  if (is_large(kernel.entry()) && !warp.has_matrices()) {
    target.run("function(infer-address-spaces,adce,simplifycfg)", module);
    cut_long_blocks(kernel.entry());
    target.run(linear_passes, module);
    return write_file(request.output, target.generate(module, true));
  }
  target.run(merge_accesses, module);
  target.run(count_turns, module);
  request_unrolling(kernel);
  if (warp.has_matrices()) {
    target.run(simplify, module);
    multiply_matrices(kernel);
  }
  target.run("default<O3>,function(infer-address-spaces)", module);
  widen_accesses(kernel);
  target.run("function(load-store-vectorizer,instcombine<no-verify-fixpoint>)", module);
  dump(kernel, "gpu");
  write_file(request.output, target.generate(module));
}

}  // namespace iron::metal::ptx
