// Following undefined bytes through a kernel's values.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "metal/lower/kernel.h"

namespace iron::metal {

/// Gives a value a second one of the same size, which has the origin of each of its bytes
///
/// Values that cannot depend on a source get none, and cost nothing.
class OriginTracker {
 public:
  /// `sources` are the instructions whose origins will be given by `set`
  OriginTracker(const llvm::DataLayout& layout, const std::vector<llvm::Instruction*>& sources);

  llvm::Type* type_for(llvm::Type* type) const;

  /// Return a value's origins. Its instruction must have been passed to `set` or `propagate`.
  llvm::Value* of(llvm::Value* value) const;

  bool is_tracked(const llvm::Value* value) const { return tracked_.contains(value); }
  void set(const llvm::Value* value, llvm::Value* origins) { origins_[value] = origins; }

  /// Work out the origins of an instruction that only computes, from its operands'
  void propagate(llvm::Instruction& instruction);

  /// Connect the phis, once every instruction has its origins
  void finish();

  /// Return a `host::Origins` that is 0 only if all of these are
  static llvm::Value* summary(Builder& builder, llvm::ArrayRef<llvm::Value*> origins);

  /// Return origins of another type, which are 0 only if these are
  static llvm::Value* resized(Builder& builder, llvm::Value* origins, llvm::Type* type);

  /// Return origins that are 0 only if both are
  static llvm::Value* either(Builder& builder, llvm::Value* first, llvm::Value* second);

 private:
  llvm::Value* compute(Builder& builder, llvm::Instruction& instruction);
  llvm::Value* of_bitwise(Builder& builder, llvm::Instruction& instruction) const;
  llvm::Value* unless_decided(Builder& builder, llvm::Instruction& instruction,
                              llvm::Value* origins) const;
  llvm::Value* of_any_operand(Builder& builder, llvm::Instruction& instruction) const;

  const llvm::DataLayout* layout_;
  llvm::DenseSet<const llvm::Value*> tracked_;
  llvm::DenseMap<const llvm::Value*, llvm::Value*> origins_;
  std::vector<llvm::PHINode*> phis_;
};

}  // namespace iron::metal
