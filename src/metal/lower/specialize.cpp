#include "abi/function_constants.h"
#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {

std::vector<std::string> specialize(Kernel& kernel, const abi::MetalRequest& request,
                                    const abi::MetalReply& reply,
                                    const std::vector<std::string>& symbols) {
  std::vector<std::string> unset;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const abi::MetalFunctionConstant& constant = reply.constants.at(i);
    llvm::GlobalVariable* global = kernel.module().getNamedGlobal(symbols[i]);
    const auto bytes = abi::value_of(constant, request);
    if (global == nullptr) continue;
    global->setComdat(nullptr);
    global->setConstant(true);
    global->setExternallyInitialized(false);
    if (bytes) {
      global->replaceInitializer(llvm::ConstantDataArray::get(global->getContext(), *bytes));
      global->setLinkage(llvm::GlobalValue::InternalLinkage);
    } else {
      global->setInitializer(nullptr);
      global->setLinkage(llvm::GlobalValue::ExternalLinkage);
      global->setName(formatted("'{}' (index {})", constant.name, constant.index));
      unset.push_back(global->getName().str());
    }
  }
  for (llvm::CallInst* call : kernel.calls_of("__iron_is_defined")) {
    const bool is_unset =
        llvm::is_contained(unset, call->getArgOperand(0)->stripPointerCasts()->getName());
    replace(*call, llvm::ConstantInt::get(call->getType(), is_unset ? 0 : 1));
  }
  return unset;
}

bool settle_unset_constants(Kernel& kernel, const abi::MetalRequest& request,
                            std::vector<std::string> unset) {
  std::erase_if(unset, [&](const std::string& name) {
    return kernel.module().getNamedGlobal(name) == nullptr;
  });
  if (unset.empty()) return false;
  if (!request.zeroes_unset_constants)
    throw usage_error("{} needs a value for the function constant{} {}", kernel.reflection().name,
                      unset.size() > 1 ? "s" : "", join(unset));
  for (const std::string& name : unset) {
    llvm::GlobalVariable* global = kernel.module().getNamedGlobal(name);
    global->setInitializer(llvm::Constant::getNullValue(global->getValueType()));
    global->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  kernel.reflection().zeroed_constants = std::move(unset);
  return true;
}

}  // namespace iron::metal
