#include "metal/lower/checks/instrument.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <bit>

#include "metal/frontend/frontend.h"
#include "metal/lower/checks/origins.h"
#include "metal/lower/checks/wrapped_products.h"

namespace iron::metal {
namespace {

using host::AccessKind;
using llvm::Instruction;
using llvm::Value;

// Returns the parameter that a pointer certainly comes from, if that is plain.
std::optional<std::size_t> parameter_behind(const Value* pointer) {
  const auto* cast =
      llvm::dyn_cast<llvm::IntToPtrInst>(llvm::getUnderlyingObjectAggressive(pointer));
  if (cast == nullptr || callee_name(*cast->getOperand(0)) != argument_call) return std::nullopt;
  return constant_operand(*llvm::cast<llvm::User>(cast->getOperand(0)), 0);
}

bool reads_the_runtime(const Instruction& instruction) {
  return instruction.hasMetadata(llvm::LLVMContext::MD_invariant_load);
}

// The runtime reports an undefined read of read-only memory at once, which saves tracking indices.
bool may_be_undefined(const Kernel& kernel, const Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    if (reads_the_runtime(*load) || load->getPointerAddressSpace() == constant_space) return false;
    const auto parameter = parameter_behind(load->getPointerOperand());
    if (!parameter) return true;
    const abi::MetalParameter& source = kernel.reflection().parameters[*parameter];
    return !source.is_const || source.kind == abi::MetalParameter::Kind::threadgroup;
  }
  const llvm::StringRef callee = callee_name(instruction);
  return callee == undefined_call || callee == unspecified_call || callee == step_call ||
         llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

std::vector<Instruction*> sources_of_undefined(const Kernel& kernel) {
  std::vector<Instruction*> sources = all(kernel.entry());
  std::erase_if(sources, [&](const Instruction* instruction) {
    return !may_be_undefined(kernel, *instruction);
  });
  return sources;
}

class Instrumenter {
 public:
  Instrumenter(Kernel& kernel, const FrameOffsets& offsets)
      : kernel_(&kernel),
        offsets_(&offsets),
        origins_(kernel.layout(), sources_of_undefined(kernel)),
        builder_(kernel.module().getContext()) {}

  void run() {
    std::vector<Instruction*> in_order;  // Each after those that it uses.
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&kernel_->entry())) {
      for (Instruction& instruction : *block) in_order.push_back(&instruction);
    }
    wrapped_products_ = track_wrapped_products(*kernel_);  // Its own code needs no origins.
    for (Instruction* instruction : in_order) visit(*instruction);
    origins_.finish();
    // From the last, so that no split moves what an earlier one has.
    for (const auto& [call, condition] : llvm::reverse(rare_calls_))
      make_conditional(*call, condition);
    for (const auto& [old, value] : replacements_) replace(*old, value);
    for (Instruction* mark : marks_) replace(*mark, mark->getOperand(0));
  }

 private:
  struct Place {
    Value* data;
    Value* origins;
  };

  void visit(Instruction& instruction) {
    builder_.SetInsertPoint(&instruction);
    if (reads_the_runtime(instruction)) return;
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) return visit_load(*load);
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) return visit_store(*store);
    if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction))
      return visit_update(*update, update->getAlign(),
                          update->getOperation() == llvm::AtomicRMWInst::Xchg);
    if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction))
      return visit_update(*exchange, exchange->getAlign(), false);
    if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) return visit_block(*block);
    if (callee_name(instruction) == step_call)
      return visit_step(llvm::cast<llvm::CallInst>(instruction));
    if (callee_name(instruction) == unspecified_call) return visit_unspecified(instruction);
    if (callee_name(instruction) == index_call) return visit_subscript(instruction);
    if (callee_name(instruction) == undefined_call) {
      Value* origin = kernel_->call_hook(builder_, offsetof(host::Hooks, declare),
                                         builder_.getInt64Ty(), {instruction.getOperand(0)});
      origins_.set(&instruction, builder_.CreateTrunc(origin, builder_.getInt8Ty()));
      replacements_.emplace_back(&instruction, builder_.getInt8(host::undefined_byte));
    } else if (!instruction.isTerminator()) {
      origins_.propagate(instruction);
    } else if (instruction.getNumSuccessors() > 1 &&
               origins_.is_tracked(instruction.getOperand(0))) {
      Value* origins = summary({instruction.getOperand(0)});
      call_if(builder_.CreateIsNotNull(origins), offsetof(host::Hooks, branch_on_undefined),
              builder_.getVoidTy(), {origins}, instruction);
    }
  }

  /// Call a hook, with the instruction's site last. Where the condition is false, the result is 0.
  Value* call_if(Value* condition, std::size_t hook, llvm::Type* result,
                 std::vector<Value*> arguments, const Instruction& instruction) {
    arguments.push_back(builder_.getInt32(kernel_->site_of(instruction)));
    Value* call = kernel_->call_hook(builder_, hook, result, arguments);
    rare_calls_.emplace_back(llvm::cast<Instruction>(call), condition);
    return call;
  }

  static void make_conditional(Instruction& call, Value* condition) {
    llvm::BasicBlock* head = call.getParent();
    Instruction* end = llvm::SplitBlockAndInsertIfThen(
        condition, call.getIterator(), false,
        llvm::MDBuilder(call.getContext()).createUnlikelyBranchWeights());
    if (!call.getType()->isVoidTy()) {
      llvm::PHINode* result = Builder(&call).CreatePHI(call.getType(), 2);
      call.replaceAllUsesWith(result);
      result->addIncoming(&call, end->getParent());
      result->addIncoming(llvm::Constant::getNullValue(call.getType()), head);
    }
    call.moveBefore(end->getIterator());
  }

  void visit_unspecified(Instruction& mark) {
    Value* fresh = call_if(builder_.CreateIsNotNull(mark.getOperand(1)),
                           offsetof(host::Hooks, unspecified), builder_.getInt64Ty(),
                           {builder_.CreateTrunc(mark.getOperand(2), builder_.getInt32Ty())}, mark);
    // An operand that was already undefined is the cause.
    Value* earlier = summary({mark.getOperand(0), mark.getOperand(1)});
    Value* origins = builder_.CreateSelect(builder_.CreateIsNull(earlier), fresh, earlier);
    origins_.set(&mark,
                 OriginTracker::resized(
                     builder_, OriginTracker::resized(builder_, origins, builder_.getInt8Ty()),
                     mark.getType()));
    marks_.push_back(&mark);
  }

  void visit_subscript(Instruction& check) {
    Value* index = check.getOperand(0);
    call_if(builder_.CreateAnd(builder_.CreateICmpUGE(index, check.getOperand(1)),
                               builder_.CreateIsNull(summary({index}))),
            offsetof(host::Hooks, index_outside), builder_.getVoidTy(),
            {index, check.getOperand(1)}, check);
    replacements_.emplace_back(&check, nullptr);
  }

  void check_vector_of(const Instruction& access, Value* component) {
    const auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(component->stripPointerCasts());
    const llvm::MDNode* node = step != nullptr ? step->getMetadata(vector_alignment) : nullptr;
    if (node == nullptr || llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(step))) return;
    auto* alignment = llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0));
    Value* vector = address(step->getOperand(0));
    call_if(builder_.CreateIsNotNull(builder_.CreateAnd(vector, alignment->getZExtValue() - 1)),
            offsetof(host::Hooks, misaligned_vector), builder_.getVoidTy(), {vector, alignment},
            access);
  }

  Value* address(Value* pointer) { return builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()); }
  Value* summary(llvm::ArrayRef<Value*> values) {
    std::vector<Value*> origins;
    for (Value* value : values) origins.push_back(origins_.of(value));
    return OriginTracker::summary(builder_, origins);
  }

  Value* describe(const Instruction& instruction, const Value* pointer, llvm::Align alignment,
                  std::uint64_t bytes) {
    constexpr std::uint64_t widest_vector = 32;
    Value* fixed = builder_.getInt64(std::bit_cast<std::uint64_t>(
        host::Access{0, static_cast<std::uint16_t>(kernel_->site_of(instruction)),
                     static_cast<std::uint8_t>(std::min(alignment.value(), widest_vector)),
                     static_cast<std::uint32_t>(bytes) & 0xFFFFFF}));
    Value* wrapped = wrapped_products_.lookup(pointer);
    return wrapped == nullptr
               ? fixed
               : builder_.CreateOr(fixed, builder_.CreateZExt(wrapped, fixed->getType()));
  }

  // An access at a fixed place inside one of the thread's variables needs no check.
  std::optional<Place> in_frame(const Value* pointer, std::uint64_t bytes) {
    llvm::APInt offset(64, 0);
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(
        pointer->stripAndAccumulateConstantOffsets(kernel_->layout(), offset, true));
    if (variable == nullptr) return std::nullopt;
    const std::uint64_t size = kernel_->layout().getTypeAllocSize(variable->getAllocatedType());
    if (offset.uge(size) || bytes > size - offset.getZExtValue()) return std::nullopt;
    Value* frame =
        kernel_->load_thread_field(builder_, builder_.getPtrTy(), offsetof(host::Thread, frame));
    const std::uint64_t place = offsets_->lookup(variable) + offset.getZExtValue();
    return Place{
        builder_.CreatePtrAdd(frame, builder_.getInt64(place)),
        builder_.CreatePtrAdd(frame, builder_.getInt64(place + kernel_->image().frame_bytes))};
  }

  void note_write(const Value* pointer) {
    if (const auto parameter = parameter_behind(pointer))
      kernel_->image().regions[*parameter].is_written = true;
  }

  Place place_of(const Instruction& instruction, AccessKind kind, Value* pointer, llvm::Type* type,
                 llvm::Align alignment, Value* stored = nullptr) {
    const std::uint64_t bytes = kernel_->layout().getTypeStoreSize(type);
    if (const auto place = in_frame(pointer, bytes)) return *place;
    if (stored != nullptr) note_write(pointer);
    check_vector_of(instruction, pointer);
    kernel_->image().largest_access = std::max(kernel_->image().largest_access, bytes);
    Value* place = kernel_->call_hook(
        builder_, offsetof(host::Hooks, access) + (static_cast<std::size_t>(kind) * sizeof(void*)),
        llvm::StructType::get(builder_.getPtrTy(), builder_.getPtrTy()),
        {address(pointer), describe(instruction, pointer, alignment, bytes), summary({pointer}),
         stored != nullptr ? summary({stored}) : builder_.getInt64(0)});
    return {builder_.CreateExtractValue(place, 0), builder_.CreateExtractValue(place, 1)};
  }

  Value* load_origins(const Place& place, llvm::Type* type) {
    return builder_.CreateAlignedLoad(origins_.type_for(type), place.origins, llvm::Align(1));
  }

  void visit_load(llvm::LoadInst& load) {
    const Place place = place_of(load, load.isAtomic() ? AccessKind::atomic_load : AccessKind::load,
                                 load.getPointerOperand(), load.getType(), load.getAlign());
    if (origins_.is_tracked(&load)) origins_.set(&load, load_origins(place, load.getType()));
    load.setOperand(llvm::LoadInst::getPointerOperandIndex(), place.data);
    if (!load.isAtomic()) load.setAlignment(llvm::Align(1));
  }

  void visit_store(llvm::StoreInst& store) {
    Value* stored = store.getValueOperand();
    const Place place =
        place_of(store, store.isAtomic() ? AccessKind::atomic_store : AccessKind::store,
                 store.getPointerOperand(), stored->getType(), store.getAlign(), stored);
    builder_.CreateAlignedStore(origins_.of(stored), place.origins, llvm::Align(1));
    store.setOperand(llvm::StoreInst::getPointerOperandIndex(), place.data);
    if (!store.isAtomic()) store.setAlignment(llvm::Align(1));
  }

  void visit_update(Instruction& update, llvm::Align alignment, bool overwrites) {
    Value* stored = update.getOperand(update.getNumOperands() - 1);
    const Place place = place_of(update, AccessKind::atomic_update, update.getOperand(0),
                                 stored->getType(), alignment, stored);
    Value* old = load_origins(place, stored->getType());
    Value* updated = overwrites ? origins_.of(stored)
                                : OriginTracker::either(builder_, old, origins_.of(stored));
    builder_.CreateAlignedStore(updated, place.origins, llvm::Align(1));
    origins_.set(&update,
                 OriginTracker::resized(builder_, old, origins_.type_for(update.getType())));
    update.setOperand(0, place.data);
  }

  void visit_block(llvm::MemIntrinsic& block) {
    Value* to = block.getRawDest();
    Value* length = builder_.CreateZExt(block.getLength(), builder_.getInt64Ty());
    Value* write = describe(block, to, block.getDestAlign().valueOrOne(), 0);
    note_write(to);
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&block)) {
      Value* from = copy->getRawSource();
      kernel_->call_hook(builder_, offsetof(host::Hooks, copy), builder_.getVoidTy(),
                         {address(to), address(from), length, write,
                          describe(block, from, copy->getSourceAlign().valueOrOne(), 0),
                          summary({to, from, block.getLength()})});
    } else {
      Value* byte = llvm::cast<llvm::MemSetInst>(block).getValue();
      kernel_->call_hook(builder_, offsetof(host::Hooks, fill), builder_.getVoidTy(),
                         {address(to), builder_.CreateZExt(byte, builder_.getInt32Ty()), length,
                          write, summary({to, block.getLength()}), summary({byte})});
    }
    replacements_.emplace_back(&block, nullptr);
  }

  void visit_step(llvm::CallInst& step) {
    const auto origin_of_operand = [&](std::size_t i) {
      return kernel_->thread_field(builder_,
                                   offsetof(host::Thread, origins) + (i * sizeof(std::uint32_t)));
    };
    for (unsigned i = 1; i < step.arg_size(); ++i)
      builder_.CreateStore(origins_.of(step.getArgOperand(i)), origin_of_operand(i - 1));
    builder_.SetInsertPoint(step.getNextNode());
    origins_.set(&step,
                 builder_.CreateAlignedLoad(step.getType(), origin_of_operand(0), llvm::Align(4)));
  }

  Kernel* kernel_;
  const FrameOffsets* offsets_;
  OriginTracker origins_;
  WrappedProducts wrapped_products_;
  Builder builder_;
  std::vector<std::pair<Instruction*, Value*>> rare_calls_;  // Each with its condition.
  std::vector<std::pair<Instruction*, Value*>> replacements_;
  std::vector<Instruction*> marks_;
};

}  // namespace

void instrument(Kernel& kernel, const FrameOffsets& offsets) {
  Instrumenter(kernel, offsets).run();
}

}  // namespace iron::metal
