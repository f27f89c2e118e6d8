#include "metal/lower/lower.h"

#include <llvm/Target/TargetMachine.h>

#include "metal/lower/host_library.h"
#include "metal/lower/kernel.h"
#include "metal/lower/ptx/stages.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

// Folds constants and turns small branches into selects, but adds, merges and moves no access.
constexpr const char* settle =
    "function(instsimplify,sccp,simplifycfg,sroa<preserve-cfg>,instsimplify,adce,simplifycfg),globaldce";

}  // namespace

void lower(Translation translation, const abi::MetalRequest& request, abi::MetalReply& reply) {
  llvm::Module& module = *translation.module;
  llvm::Function* function = module.getFunction(translation.kernel_symbol);
  if (!reply.kernel || function == nullptr)
    throw internal_error("{} was not generated", request.kernel);

  const bool is_for_gpu = request.task == abi::MetalTask::ptx;
  Target target(is_for_gpu ? ptx::gpu_machine(request.capability) : this_machine(), module);
  Kernel kernel(module, *reply.kernel, request);

  const std::vector<std::string> unset =
      specialize(kernel, request, reply, translation.constant_symbols);
  build_entry(kernel, *function, translation.destinations);
  target.run("globaldce", module);
  if (kernel.checks_language()) {
    check_subscripts(kernel);
    mark_unspecified(kernel);
  }
  define_behaviour(kernel);
  mark_declarations(kernel);
  flatten(kernel, target);
  number_steps(kernel);
  target.run(settle, module);
  if (settle_unset_constants(kernel, request, unset)) target.run(settle, module);
  prune_subscripts(kernel.entry());
  if (kernel.checks_language() && request.fast_math != false)
    mark_nan_tests(kernel, translation.lines_that_honour_nan);
  dump(kernel, "flat");
  validate(kernel);
  if (is_for_gpu) return ptx::lower_to_ptx(kernel, target, request);
  if (request.task != abi::MetalTask::describe) lower_to_host(kernel, target, request);
}

}  // namespace iron::metal
