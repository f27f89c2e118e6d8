#include <llvm/ADT/StringSet.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include "metal/lower/kernel.h"
#include "metal/lower/ptx/stages.h"

namespace iron::metal::ptx {
namespace {

// Returns "exp" for llvm.exp.f32, expf and __iron_exp, or "" if this is no call.
llvm::StringRef maths_name(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  llvm::StringRef name = callee_name(instruction);
  if (name.consume_front("llvm.")) return name.split('.').first;
  return name.consume_front("__iron_") || name.consume_back("f") ? name : "";
}

// Returns "" for what the code generator does itself.
std::string libdevice_name(llvm::StringRef name, bool fast_math) {
  static const llvm::StringSet<> with_fast{"cos",   "exp",  "exp10", "log",
                                           "log10", "log2", "sin",   "tan"};
  static const llvm::StringSet<> others{"acos",  "acosh",     "asin", "asinh", "atan", "atan2",
                                        "atanh", "cosh",      "exp2", "fdim",  "fmod", "ilogb",
                                        "ldexp", "nextafter", "pow",  "sinh",  "tanh"};
  if (!with_fast.contains(name) && !others.contains(name)) return "";
  return formatted("__nv_{}{}f", fast_math && with_fast.contains(name) ? "fast_" : "", name.str());
}

void call_in_floats(llvm::Instruction& instruction, const std::string& name) {
  Builder builder(&instruction);
  const auto widened = [&](llvm::Type* type) {
    return type->isFloatingPointTy() ? builder.getFloatTy() : type;
  };
  const auto converted = [&](llvm::Value* value, llvm::Type* type) {
    return value->getType() == type ? value : builder.CreateFPCast(value, type);
  };
  std::vector<llvm::Value*> arguments;
  std::vector<llvm::Type*> types;
  for (llvm::Value* operand : instruction.operands()) {
    if (llvm::isa<llvm::Function>(operand)) continue;
    arguments.push_back(converted(operand, types.emplace_back(widened(operand->getType()))));
  }
  const llvm::FunctionCallee callee = instruction.getModule()->getOrInsertFunction(
      name, llvm::FunctionType::get(widened(instruction.getType()), types, false));
  replace(instruction, converted(builder.CreateCall(callee, arguments), instruction.getType()));
}

void link_libdevice(Kernel& kernel, const std::string& path) {
  llvm::Module& module = kernel.module();
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(path, problem, module.getContext());
  if (!library) throw system_error("cannot read {}: {}", path, problem.getMessage().str());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded))
    throw system_error("cannot link {}", path);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && &function != &kernel.entry())
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

// Infinities and NaN keep their meaning, and sums their order.
void allow_approximations(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::FPMathOperator>(instruction) ||
        llvm::isa<llvm::FPTruncInst, llvm::FPExtInst>(instruction))
      continue;
    instruction.setHasAllowContract(true);
    instruction.setHasAllowReciprocal(true);
    instruction.setHasApproxFunc(true);
  }
}

}  // namespace

void link_maths(Kernel& kernel, const abi::MetalRequest& request) {
  for (llvm::CallInst* call : kernel.calls_of("sqrtf"))
    replace(*call,
            Builder(call).CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, call->getArgOperand(0)));
  if (request.fast_math == true) allow_approximations(kernel.entry());
  bool is_needed = false;
  for (llvm::Instruction* instruction : all(kernel.entry())) {
    const llvm::StringRef maths = maths_name(*instruction);
    const std::string name = libdevice_name(maths, request.fast_math == true);
    if (name.empty()) continue;
    if (request.libdevice.empty()) {
      throw usage_error(
          "{} calls {}, which on cuda needs libdevice.10.bc: install the CUDA toolkit, or set CUDA_HOME",
          kernel.reflection().name, maths.str());
    }
    call_in_floats(*instruction, name);
    is_needed = true;
  }
  if (is_needed) link_libdevice(kernel, request.libdevice);
}

}  // namespace iron::metal::ptx
