#include "metal/lower/target.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

#include "metal/lower/large_kernels.h"
#include "support/errors.h"

namespace iron::metal {
namespace {

void require(llvm::Error error) {
  if (error) throw internal_error("{}", llvm::toString(std::move(error)));
}

}  // namespace

struct Target::State {
  explicit State(std::unique_ptr<llvm::TargetMachine> chosen) : machine(std::move(chosen)) {}

  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::PassBuilder builder{machine.get()};
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
};

Target::Target(std::unique_ptr<llvm::TargetMachine> machine, llvm::Module& module)
    : state_(std::make_unique<State>(std::move(machine))) {
  auto& [chosen, builder, loops, functions, call_graph, modules] = *state_;
  module.setTargetTriple(chosen->getTargetTriple());
  module.setDataLayout(chosen->createDataLayout());
  module.setModuleInlineAsm("");
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
}

Target::~Target() = default;

// Analyses are dropped after each run, since the code changes behind the managers' backs.
void Target::run(const char* passes, llvm::Function& function) {
  llvm::FunctionPassManager manager;
  require(state_->builder.parsePassPipeline(manager, passes));
  manager.run(function, state_->functions);
  state_->functions.clear();
}

void Target::run(const char* passes, llvm::Module& module) {
  llvm::ModulePassManager manager;
  require(state_->builder.parsePassPipeline(manager, passes));
  manager.run(module, state_->modules);
  state_->modules.clear();
}

std::string Target::generate(llvm::Module& module, bool quickly) {
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(module, &stream))
    throw internal_error("lowering made invalid code: {}", problems);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager manager;
  llvm::TargetMachine& machine = *state_->machine;
  if (quickly) {
    machine.setOptLevel(llvm::CodeGenOptLevel::None);
    constexpr unsigned longest_block = 256;  // Even this allocator of registers needs a bound.
    for (llvm::Function& function : module) split_long_blocks(function, longest_block);
  }
  const auto kind = machine.getTargetTriple().isNVPTX() ? llvm::CodeGenFileType::AssemblyFile
                                                        : llvm::CodeGenFileType::ObjectFile;
  if (machine.addPassesToEmitFile(manager, stream, nullptr, kind))
    throw system_error("LLVM cannot write code for {}", machine.getTargetTriple().str());
  manager.run(module);
  return std::string(code);
}

}  // namespace iron::metal
