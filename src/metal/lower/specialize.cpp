#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"
#include "support/numbers.h"
#include "support/parse.h"

namespace iron::metal {
namespace {

std::vector<std::uint8_t> encode(const abi::MetalFunctionConstant& constant,
                                 const std::string& text, std::size_t size) {
  const auto unfit = [&] {
    const std::string count =
        constant.components > 1 ? formatted("{} x ", constant.components) : "";
    return usage_error("the function constant '{}' is {}{}, which cannot hold '{}'", constant.name,
                       count, to_string(constant.dtype), text);
  };
  const std::vector<std::string> parts = split(text, ',');
  if (parts.size() != constant.components) throw unfit();
  std::vector<std::uint8_t> bytes(std::max(size, parts.size() * size_of(constant.dtype)));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::optional<ConstValue> value = parse_number(trim(parts[i]));
    if (!value || !value->fits(constant.dtype)) throw unfit();
    write_element(std::as_writable_bytes(std::span(bytes)), constant.dtype, i,
                  value->bits(constant.dtype));
  }
  return bytes;
}

const std::string* value_for(const abi::MetalFunctionConstant& constant,
                             const abi::MetalRequest& request) {
  const std::string* last = nullptr;
  for (const auto& [key, value] : request.constants) {
    if (key == constant.name || key == std::to_string(constant.index)) last = &value;
  }
  return last;
}

}  // namespace

std::vector<std::string> specialize(Kernel& kernel, const abi::MetalRequest& request,
                                    const abi::MetalReply& reply,
                                    const std::vector<std::string>& symbols) {
  std::vector<std::string> unset;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const abi::MetalFunctionConstant& constant = reply.constants.at(i);
    llvm::GlobalVariable* global = kernel.module().getNamedGlobal(symbols[i]);
    const std::string* text = value_for(constant, request);
    const std::size_t size =
        global != nullptr ? kernel.layout().getTypeAllocSize(global->getValueType()).getFixedValue()
                          : 0;
    const auto bytes =
        text != nullptr ? encode(constant, *text, size) : std::vector<std::uint8_t>();
    if (global == nullptr) continue;
    global->setComdat(nullptr);
    global->setConstant(true);
    global->setExternallyInitialized(false);
    if (text != nullptr) {
      global->replaceInitializer(llvm::ConstantDataArray::get(global->getContext(), bytes));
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

}  // namespace iron::metal
