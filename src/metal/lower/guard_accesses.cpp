#include "metal/lower/guard_accesses.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace iron::metal {
namespace {

class Guard {
 public:
  Guard(Kernel& kernel, const RegionNumbers& variables)
      : kernel_(&kernel), variables_(&variables), builder_(kernel.module().getContext()) {}

  void visit(llvm::Instruction& access) {
    const auto bytes_of = [&](llvm::Type* type) {
      return builder_.getInt64(kernel_->layout().getTypeStoreSize(type));
    };
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)) {
      guard(access, llvm::getLoadStorePointerOperand(&access),
            bytes_of(llvm::getLoadStoreType(&access)));
    } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access)) {
      guard(access, access.getOperand(0), bytes_of(access.getOperand(1)->getType()));
    } else if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&access)) {
      guard(access, block->getRawDest(), block->getLength());
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(block))
        guard(access, copy->getRawSource(), copy->getLength());
    }
  }

 private:
  struct Bounds {
    std::size_t region;
    llvm::Value* start;
    llvm::Value* bytes;
  };

  std::optional<Bounds> bounds_of(const llvm::Value* object) {
    for (const auto& [variable, region] : *variables_) {
      if (variable != object || !llvm::isa<llvm::GlobalVariable>(variable)) continue;
      return Bounds{region, builder_.CreatePtrToInt(variable, builder_.getInt64Ty()),
                    builder_.getInt64(kernel_->image().regions[region].bytes)};
    }
    const auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(object);
    if (cast == nullptr || callee_name(*cast->getOperand(0)) != argument_call) return std::nullopt;
    const std::uint64_t number = constant_operand(*llvm::cast<llvm::User>(cast->getOperand(0)), 0);
    // A texture's own functions keep to it, and a tensor's words give no length.
    const abi::MetalParameter& parameter = kernel_->reflection().parameters[number];
    if (parameter.kind == abi::MetalParameter::Kind::texture || parameter.rank) return std::nullopt;
    const auto word = [&](unsigned place) {
      return kernel_->call_stand_in(
          builder_, argument_call, builder_.getInt64Ty(),
          {builder_.getInt32(static_cast<std::uint32_t>(number)), builder_.getInt32(place)});
    };
    return Bounds{number, word(0), word(1)};
  }

  void guard(llvm::Instruction& access, llvm::Value* pointer, llvm::Value* length) {
    builder_.SetInsertPoint(&access);
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    std::vector<Bounds> candidates;
    for (const llvm::Value* object : objects) {
      if (llvm::isa<llvm::UndefValue, llvm::ConstantPointerNull>(object)) continue;
      const std::optional<Bounds> bounds = bounds_of(object);
      if (!bounds) return;
      candidates.push_back(*bounds);
    }
    if (candidates.empty()) return;

    llvm::Value* address = builder_.CreatePtrToInt(pointer, builder_.getInt64Ty());
    llvm::Value* bytes = builder_.CreateZExt(length, builder_.getInt64Ty());
    llvm::Value* is_inside = builder_.CreateIsNull(bytes);
    for (const Bounds& bounds : candidates) {
      llvm::Value* places = builder_.CreateBinaryIntrinsic(
          llvm::Intrinsic::usub_sat, builder_.CreateAdd(bounds.bytes, builder_.getInt64(1)), bytes);
      is_inside = builder_.CreateOr(
          is_inside, builder_.CreateICmpULT(builder_.CreateSub(address, bounds.start), places));
    }
    // The report never returns. With a path on from it, no lane seems to leave the others.
    builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(
        builder_.CreateNot(is_inside), access.getIterator(), false,
        llvm::MDBuilder(access.getContext()).createUnlikelyBranchWeights()));
    builder_.SetCurrentDebugLocation(access.getDebugLoc());
    llvm::CallInst* report = builder_.CreateCall(
        kernel_->module().getOrInsertFunction(outside_call, builder_.getVoidTy(),
                                              builder_.getInt32Ty(), builder_.getInt32Ty()),
        {builder_.getInt32(static_cast<std::uint32_t>(candidates.front().region)),
         builder_.getInt32(static_cast<std::uint32_t>(candidates.back().region))});
    report->setOnlyAccessesInaccessibleMemory();
    report->addFnAttr(llvm::Attribute::NoMerge);
  }

  Kernel* kernel_;
  const RegionNumbers* variables_;
  Builder builder_;
};

}  // namespace

void guard_accesses(Kernel& kernel, const RegionNumbers& variables) {
  Guard guard(kernel, variables);
  for (llvm::Instruction* instruction : all(kernel.entry())) guard.visit(*instruction);
}

}  // namespace iron::metal
