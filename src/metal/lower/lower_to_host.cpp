#include <llvm/IR/DebugInfo.h>

#include "metal/lower/host_library.h"
#include "metal/lower/kernel.h"
#include "metal/lower/large_kernels.h"
#include "metal/lower/stages.h"
#include "metal/lower/vector_maths.h"

namespace iron::metal {
namespace {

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

void make_fast(Kernel& kernel, Target& target, bool is_long) {
  const std::string threads = environment("IRON_METAL_THREADS");
  if (!threads.empty() && threads != "loops" && threads != "fibers")
    throw usage_error("IRON_METAL_THREADS is '{}', and must be 'loops' or 'fibers'", threads);
  use_vector_maths(kernel);
  if (threads == "fibers") return;
  const std::optional<std::string> obstacle =
      is_long ? "it is too long to optimise" : run_in_loops(kernel, target);
  if (obstacle && threads == "loops")
    throw usage_error("IRON_METAL_THREADS is 'loops', but {} needs fibers: {}",
                      kernel.reflection().name, *obstacle);
}

const char* last_passes(const host::Image& image, bool is_long) {
  if (is_long) return linear_passes;
  if (image.is_checked) return "function(instsimplify,adce,simplifycfg)";
  return image.runs_in_loops ? "function(early-cse,adce,simplifycfg),globaldce" : "default<O2>";
}

}  // namespace

void lower_to_host(Kernel& kernel, Target& target, const abi::MetalRequest& request) {
  llvm::Module& module = kernel.module();
  const bool is_checked = kernel.image().is_checked;
  place_memory(kernel);
  const bool is_long = !is_checked && is_large(kernel.entry());
  if (!is_checked) make_fast(kernel, target, is_long);
  call_runtime(kernel);

  llvm::StripDebugInfo(module);
  target.run(last_passes(kernel.image(), is_long), module);
  const bool is_quick = is_long || (is_checked && is_large(kernel.entry()));
  export_image(kernel);
  dump(kernel, "host");
  write_library(target, module, is_quick, request);
}

}  // namespace iron::metal
