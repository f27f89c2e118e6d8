#include <llvm/Analysis/CaptureTracking.h>

#include "metal/lower/checks/shapes.h"
#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

// Clang's temporaries have names such as "ref.tmp", which no variable can.
bool is_users(const llvm::AllocaInst& variable) {
  const llvm::StringRef name = variable.getName();
  return !name.empty() && !name.contains('.') && !name.contains('-') && !name.starts_with("__") &&
         name.rtrim("0123456789") != "tmp";
}

void mark(Kernel& kernel, llvm::AllocaInst& variable, llvm::Instruction& marker, bool has_ended) {
  Builder builder(&marker);
  std::vector<host::Variable>& variables = kernel.image().variables;
  llvm::Value* undefined =
      kernel.call_stand_in(builder, undefined_call, builder.getInt8Ty(),
                           {builder.getInt32(static_cast<std::uint32_t>(variables.size()))});
  variables.push_back({variable.getName().str(), kernel.site_of(variable), has_ended});
  for (const auto [start, end] : bytes_with_values(variable.getAllocatedType(), kernel.layout())) {
    builder.CreateMemSet(builder.CreatePtrAdd(&variable, builder.getInt64(start)), undefined,
                         end - start, llvm::Align(1));
  }
}

}  // namespace

void mark_declarations(Kernel& kernel) {
  for (llvm::Function& function : kernel.module()) {
    for (llvm::LifetimeIntrinsic* marker : all<llvm::LifetimeIntrinsic>(function)) {
      auto* variable = llvm::dyn_cast<llvm::AllocaInst>(marker->getArgOperand(0));
      if (kernel.image().is_checked && marker->getDebugLoc() && variable != nullptr &&
          is_users(*variable)) {
        if (marker->getIntrinsicID() == llvm::Intrinsic::lifetime_start) {
          variable->setDebugLoc(marker->getDebugLoc());
          mark(kernel, *variable, *marker, false);
        } else if (kernel.checks_language() &&
                   llvm::PointerMayBeCaptured(variable, /*ReturnCaptures=*/true)) {
          mark(kernel, *variable, *marker, true);
        }
      }
      marker->eraseFromParent();
    }
  }
}

}  // namespace iron::metal
