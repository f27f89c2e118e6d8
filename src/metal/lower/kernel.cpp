#include "metal/lower/kernel.h"

#include <llvm/IR/DebugInfoMetadata.h>

#include "support/files.h"

namespace iron::metal {
namespace {

llvm::Value* load_unchanging(Builder& builder, llvm::Type* type, llvm::Value* address) {
  llvm::LoadInst* load = builder.CreateLoad(type, address);
  load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                    llvm::MDNode::get(builder.getContext(), {}));
  return load;
}

}  // namespace

Kernel::Kernel(llvm::Module& module, abi::MetalKernel& reflection, const abi::MetalRequest& request)
    : reflection_(&reflection),
      checks_bounds_(llvm::is_contained(request.defines, "IRON_CHECK_BOUNDS") ||
                     llvm::is_contained(request.defines, "IRON_CHECK_BOUNDS=1")),
      checks_language_(abi::checks_language(request)) {
  Builder builder(module.getContext());
  entry_ = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
      llvm::GlobalValue::ExternalLinkage, host::entry_symbol, module);
  if (request.text) generated_file_ = request.path;
  image_.is_checked = request.task == abi::MetalTask::checked_host;
  image_.sites.push_back({{reflection.file, reflection.line, 0}});
}

std::uint32_t Kernel::site_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* innermost = instruction.getDebugLoc().get();
  if (const auto known = sites_.find(innermost); known != sites_.end()) return known->second;
  host::Site site;
  for (const auto* location = innermost; location != nullptr; location = location->getInlinedAt()) {
    // Generated text points at its author's lines with #line. Its own lines and columns mean
    // nothing.
    if (location->getLine() == 0 || location->getFilename().str() == generated_file_) continue;
    site.push_back({location->getFilename().str(), location->getLine(),
                    generated_file_ ? 0 : location->getColumn()});
  }
  if (site.empty()) return 0;
  if (image_.sites.size() == host::max_sites) {
    throw Error(Error::Kind::compile,
                formatted("{} accesses memory at more than {} places, which is Iron's limit",
                          reflection_->name, host::max_sites));
  }
  image_.sites.push_back(std::move(site));
  return sites_[innermost] = static_cast<std::uint32_t>(image_.sites.size() - 1);
}

Error Kernel::refusal(const llvm::Instruction& instruction, std::string_view reason) {
  const host::Location& where = image_.sites[site_of(instruction)].front();
  return {Error::Kind::compile,
          formatted("{}:{}:{}: error: {}", where.file, where.line, where.column, reason)};
}

llvm::Value* Kernel::thread_field(Builder& builder, std::size_t offset) const {
  return builder.CreatePtrAdd(entry_->getArg(0), builder.getInt64(offset));
}

llvm::Value* Kernel::load_thread_field(Builder& builder, llvm::Type* type,
                                       std::size_t offset) const {
  return load_unchanging(builder, type, thread_field(builder, offset));
}

llvm::Value* Kernel::load_group_field(Builder& builder, llvm::Type* type,
                                      std::size_t offset) const {
  llvm::Value* group =
      load_thread_field(builder, builder.getPtrTy(), offsetof(host::Thread, group));
  return load_unchanging(builder, type, builder.CreatePtrAdd(group, builder.getInt64(offset)));
}

llvm::Value* Kernel::call_hook(Builder& builder, std::size_t offset, llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments) const {
  std::vector<llvm::Value*> values{entry_->getArg(0)};
  values.insert(values.end(), arguments.begin(), arguments.end());
  std::vector<llvm::Type*> types;
  for (const llvm::Value* value : values) types.push_back(value->getType());
  llvm::Value* hook =
      load_group_field(builder, builder.getPtrTy(), offsetof(host::Group, hooks) + offset);
  return builder.CreateCall(llvm::FunctionType::get(result, types, false), hook, values);
}

llvm::Value* Kernel::call_stand_in(Builder& builder, const char* name, llvm::Type* result,
                                   llvm::ArrayRef<llvm::Value*> arguments) const {
  const std::vector<llvm::Type*> types(arguments.size(), arguments.front()->getType());
  auto* function = llvm::cast<llvm::Function>(
      module()
          .getOrInsertFunction(name, llvm::FunctionType::get(result, types, false))
          .getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return builder.CreateCall(function, arguments);
}

llvm::Value* Kernel::place(Builder& builder, Place which, unsigned axis) const {
  return call_stand_in(builder, place_call, builder.getInt32Ty(),
                       {builder.getInt32(static_cast<unsigned>(which)), builder.getInt32(axis)});
}

void Kernel::export_constant(const char* name, llvm::Constant* value) const {
  llvm::GlobalVariable* global = module().getOrInsertGlobal(name, value->getType());
  global->setInitializer(value);
  global->setConstant(true);
}

std::vector<llvm::CallInst*> Kernel::calls_of(llvm::StringRef name) const {
  std::vector<llvm::CallInst*> calls;
  if (llvm::Function* function = module().getFunction(name)) {
    for (llvm::User* user : function->users()) {
      if (callee_name(*user) == name) calls.push_back(llvm::cast<llvm::CallInst>(user));
    }
  }
  return calls;
}

void dump(const Kernel& kernel, std::string_view stage) {
  if (environment("IRON_METAL_DUMP") == stage) kernel.module().print(llvm::errs(), nullptr);
}

}  // namespace iron::metal
