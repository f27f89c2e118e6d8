#include "metal/lower/host_target.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/process.h"

namespace iron::metal {
namespace {

std::unique_ptr<llvm::TargetMachine> this_machine() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw system_error("LLVM cannot compile for this machine: {}", problem);
  llvm::SubtargetFeatures features;
  for (const auto& [name, present] : llvm::sys::getHostCPUFeatures())
    features.AddFeature(name, present);
  // x86's own conversions to bfloat flush subnormal numbers to zero.
  if (triple.isX86()) features.addFeaturesVector({"-avx512bf16", "-avxneconvert"});
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, llvm::sys::getHostCPUName(), features.getString(), options, llvm::Reloc::PIC_));
}

// The code generator calls this to round to bfloat, and GCC's library has it only from version 13.
void define_bfloat_rounding(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getBFloatTy(), {builder.getFloatTy()}, false),
      llvm::GlobalValue::ExternalLinkage, "__truncsfbf2", module);
  function->setVisibility(llvm::GlobalValue::HiddenVisibility);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  llvm::Value* number = function->getArg(0);
  llvm::Value* bits = builder.CreateBitCast(number, builder.getInt32Ty());
  llvm::Value* is_odd = builder.CreateAnd(builder.CreateLShr(bits, 16), 1);
  llvm::Value* rounded =
      builder.CreateAdd(bits, builder.CreateAdd(is_odd, builder.getInt32(0x7FFF)));
  llvm::Value* quiet_nan = builder.CreateOr(bits, 0x400000);
  llvm::Value* chosen =
      builder.CreateSelect(builder.CreateFCmpUNO(number, number), quiet_nan, rounded);
  builder.CreateRet(builder.CreateBitCast(
      builder.CreateTrunc(builder.CreateLShr(chosen, 16), builder.getInt16Ty()),
      builder.getBFloatTy()));
}

void require(llvm::Error error) {
  if (error) throw internal_error("{}", llvm::toString(std::move(error)));
}

}  // namespace

struct HostTarget::State {
  std::unique_ptr<llvm::TargetMachine> machine = this_machine();
  llvm::PassBuilder builder{machine.get()};
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
};

HostTarget::HostTarget(llvm::Module& module) : state_(std::make_unique<State>()) {
  module.setTargetTriple(state_->machine->getTargetTriple());
  module.setDataLayout(state_->machine->createDataLayout());
  module.setModuleInlineAsm("");
  auto& [machine, builder, loops, functions, call_graph, modules] = *state_;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
}

HostTarget::~HostTarget() = default;

// Analyses are dropped after each run, since the code changes behind the managers' backs.
void HostTarget::run(const char* passes, llvm::Function& function) {
  llvm::FunctionPassManager manager;
  require(state_->builder.parsePassPipeline(manager, passes));
  manager.run(function, state_->functions);
  state_->functions.clear();
}

void HostTarget::run(const char* passes, llvm::Module& module) {
  llvm::ModulePassManager manager;
  require(state_->builder.parsePassPipeline(manager, passes));
  manager.run(module, state_->modules);
  state_->modules.clear();
}

void HostTarget::write_library(llvm::Module& module, bool quickly, const std::string& linker,
                               const std::string& path) {
  define_bfloat_rounding(module);
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(module, &stream))
    throw internal_error("lowering made invalid code: {}", problems);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager manager;
  state_->machine->setOptLevel(quickly ? llvm::CodeGenOptLevel::None
                                       : llvm::CodeGenOptLevel::Default);
  if (state_->machine->addPassesToEmitFile(manager, stream, nullptr,
                                           llvm::CodeGenFileType::ObjectFile))
    throw system_error("LLVM cannot write object files for this machine");
  manager.run(module);

  const TemporaryDirectory folder;
  const Path input = folder.path() / "kernel.o";
  write_file(input, object.str());
  const Completed linked = run_process(
      {.arguments = {linker, "-shared", "-o", path, input, "-lm"}, .merge_stderr = true});
  if (!linked.status.succeeded())
    throw system_error("{} {} linking a kernel:\n{}", linker, linked.status.describe(),
                       trim(linked.output));
}

}  // namespace iron::metal
