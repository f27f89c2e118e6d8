// The kernel that is being lowered, and shorthands for changing it.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <vector>

#include "abi/host_code.h"
#include "abi/metal.h"
#include "support/errors.h"

namespace iron::metal {

namespace host = abi::host;
using Builder = llvm::IRBuilder<>;

inline constexpr unsigned threadgroup_space = 3;
inline constexpr unsigned constant_space = 4;

// Calls that stand for something until a later stage. All but the last three go if they are unused.
inline constexpr const char* argument_call = "iron.argument";    ///< (parameter, word): i64
inline constexpr const char* place_call = "iron.place";          ///< (Place, axis): i32
inline constexpr const char* undefined_call = "iron.undefined";  ///< (variable): i8
inline constexpr const char* hidden_call = "iron.hidden";        ///< (address): the same i64
inline constexpr const char* unspecified_call =
    "iron.unspecified";  ///< (bits, condition, reason): the same bits
inline constexpr const char* index_call = "__iron_check_index";  ///< (index, length)
inline constexpr const char* step_call =
    "iron.step";  ///< (step, operands...): two results in an i64
inline constexpr const char* outside_call = "iron.outside";  ///< (region, region): never returns

/// What the built-in attributes are made from
enum class Place : std::uint8_t {
  thread_index,  ///< In its group. It has no axis.
  thread,        ///< In its group
  group,
  group_size,
  dispatch_size,  ///< Of a group that is not at an edge
  grid_groups,
  grid_threads,
};

class Kernel {
 public:
  Kernel(llvm::Module& module, abi::MetalKernel& reflection, const abi::MetalRequest& request);

  llvm::Module& module() const { return *entry_->getParent(); }
  const llvm::DataLayout& layout() const { return module().getDataLayout(); }
  abi::MetalKernel& reflection() const { return *reflection_; }
  host::Image& image() { return image_; }

  /// Whether `IRON_CHECK_BOUNDS` is defined as 1
  bool checks_bounds() const { return checks_bounds_; }

  /// Whether it follows what Metal leaves unspecified, as `abi::checks_language` says
  bool checks_language() const { return checks_language_; }

  /// The function that runs one thread. In the end it is the only one.
  llvm::Function& entry() const { return *entry_; }

  /// Return the number of an instruction's place in the source. Site 0 is the kernel itself.
  std::uint32_t site_of(const llvm::Instruction& instruction);

  /// Return an error for code that cannot run, which starts with its place in the source
  Error refusal(const llvm::Instruction& instruction, std::string_view reason);

  llvm::Value* thread_field(Builder& builder, std::size_t offset) const;
  llvm::Value* load_thread_field(Builder& builder, llvm::Type* type, std::size_t offset) const;
  llvm::Value* load_group_field(Builder& builder, llvm::Type* type, std::size_t offset) const;

  /// Call the member of `host::Hooks` at this offset, with the thread and then `arguments`
  llvm::Value* call_hook(Builder& builder, std::size_t offset, llvm::Type* result,
                         llvm::ArrayRef<llvm::Value*> arguments) const;

  /// Call one of the stand-ins above
  llvm::Value* call_stand_in(Builder& builder, const char* name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments) const;

  llvm::Value* place(Builder& builder, Place which, unsigned axis = 0) const;

  /// Make a constant that the runtime can find by name
  void export_constant(const char* name, llvm::Constant* value) const;

  /// Return every call of the function with this name
  std::vector<llvm::CallInst*> calls_of(llvm::StringRef name) const;

 private:
  llvm::Function* entry_;
  abi::MetalKernel* reflection_;
  std::optional<std::string> generated_file_;
  bool checks_bounds_;
  bool checks_language_;
  host::Image image_;
  llvm::DenseMap<const llvm::DILocation*, std::uint32_t> sites_;
};

/// Print the module, if `IRON_METAL_DUMP` names this stage
void dump(const Kernel& kernel, std::string_view stage);

/// Return a function's instructions of one class, as a list that survives changes to it
template <class Instruction = llvm::Instruction>
std::vector<Instruction*> all(llvm::Function& function) {
  std::vector<Instruction*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<Instruction>(&instruction)) found.push_back(match);
  }
  return found;
}

/// Erase an instruction, and give its users another value
inline void replace(llvm::Instruction& instruction, llvm::Value* value) {
  if (!instruction.getType()->isVoidTy()) instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

/// Return the name of the function that a value is a direct call of, or ""
inline llvm::StringRef callee_name(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->getCalledFunction() != nullptr
             ? call->getCalledFunction()->getName()
             : "";
}

inline std::uint64_t constant_operand(const llvm::User& user, unsigned operand) {
  return llvm::cast<llvm::ConstantInt>(user.getOperand(operand))->getZExtValue();
}

}  // namespace iron::metal
