#include "metal/lower/lower.h"

#include <llvm/IR/DebugInfo.h>

#include "metal/lower/host_target.h"
#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

// Folds constants and turns small branches into selects, but adds, merges and moves no access.
constexpr const char* settle =
    "function(instsimplify,sccp,simplifycfg,sroa<preserve-cfg>,instsimplify,adce,simplifycfg),globaldce";

// Past this many instructions, good code takes longer to make than it saves in a typical run.
constexpr unsigned large_kernel = 20'000;

void dump(const Kernel& kernel, std::string_view stage) {
  if (environment("IRON_METAL_DUMP") == stage) kernel.module().print(llvm::errs(), nullptr);
}

// Allows for every value being spilled.
std::uint64_t stack_bytes(const Kernel& kernel) {
  std::uint64_t bytes = 0;
  for (const llvm::Instruction* instruction : all(kernel.entry())) {
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(instruction);
    llvm::Type* type = variable != nullptr ? variable->getAllocatedType() : instruction->getType();
    if (type->isSized()) bytes += kernel.layout().getTypeAllocSize(type) + sizeof(void*);
  }
  return bytes;
}

void export_image(Kernel& kernel) {
  kernel.image().stack_bytes = stack_bytes(kernel);
  const std::string bytes = to_cbor(kernel.image());
  Builder builder(kernel.module().getContext());
  kernel.export_constant(host::image_symbol,
                         llvm::ConstantDataArray::getString(builder.getContext(), bytes, false));
  kernel.export_constant(host::image_size_symbol, builder.getInt64(bytes.size()));
}

}  // namespace

void lower_to_host(Translation translation, const abi::MetalRequest& request,
                   abi::MetalReply& reply) {
  llvm::Module& module = *translation.module;
  llvm::Function* function = module.getFunction(translation.kernel_symbol);
  if (!reply.kernel || function == nullptr)
    throw internal_error("{} was not generated", request.kernel);

  HostTarget target(module);
  Kernel kernel(module, *reply.kernel, request);
  const bool is_checked = kernel.image().is_checked;

  const std::vector<std::string> unset =
      specialize(kernel, request, reply, translation.constant_symbols);
  build_entry(kernel, *function);
  target.run("globaldce", module);
  define_behaviour(kernel);
  mark_declarations(kernel);
  flatten(kernel, target);
  number_steps(kernel);
  target.run(settle, module);
  dump(kernel, "flat");
  review(kernel, unset);
  place_memory(kernel);
  call_runtime(kernel);

  llvm::StripDebugInfo(module);
  target.run(is_checked ? "function(instsimplify,adce,simplifycfg)" : "default<O2>", module);
  export_image(kernel);
  dump(kernel, "host");
  target.write_library(module, is_checked && kernel.entry().getInstructionCount() > large_kernel,
                       request.linker, request.output);
}

}  // namespace iron::metal
