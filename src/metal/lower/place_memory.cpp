#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/ReplaceConstant.h>

#include "metal/lower/checks/instrument.h"
#include "metal/lower/checks/shapes.h"
#include "metal/lower/guard_accesses.h"
#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"
#include "metal/lower/translate_pointers.h"

namespace iron::metal {
namespace {

using RegionKind = host::Region::Kind;

constexpr std::uint64_t max_frame_bytes = 1 << 20;
constexpr std::uint64_t max_static_threadgroup_bytes = 16 << 20;

// Clang names a function's variable "kernel(float*)::tile", and an initial value "__const.f.table".
std::string name_of(const llvm::GlobalVariable& global) {
  const std::string name = llvm::demangle(global.getName());
  return name.substr(name.find_last_of(":.") + 1);
}

// Promotion leaves pieces such as "tile.sroa.2", and inlining adds ".i".
std::string name_of(const llvm::AllocaInst& variable) {
  return variable.getName().split('.').first.str();
}

class Placer {
 public:
  explicit Placer(Kernel& kernel)
      : kernel_(&kernel), image_(&kernel.image()), builder_(kernel.module().getContext()) {}

  void run() {
    for (const abi::MetalParameter& parameter : kernel_->reflection().parameters)
      image_->regions.push_back(
          {.name = parameter.name,
           .element_bytes = std::max<std::size_t>(1, parameter.element_bytes)});
    place_threadgroup_variables();
    place_thread_variables();
    if (image_->is_checked) {
      translate_pointers(*kernel_);
      instrument(*kernel_, frame_offsets_);
      virtualize();
    } else {
      if (kernel_->checks_bounds()) guard_accesses(*kernel_, objects_);
      address_threadgroup_variables();
      forget_alignments();
    }
  }

 private:
  host::Region& add_region(llvm::Value& object, RegionKind kind, llvm::Type* type,
                           std::string name) {
    if (image_->regions.size() == host::first_lasting_region)
      throw refusal(formatted("over {} arrays", host::first_lasting_region));
    objects_.emplace_back(&object, image_->regions.size());
    host::Region& region = image_->regions.emplace_back(region_like(type, kernel_->layout()));
    region.kind = kind;
    region.name = std::move(name);
    return region;
  }

  Error refusal(std::string_view excess) const {
    return kernel_->refusal(
        kernel_->entry().front().front(),
        formatted("{} has {}, which is Iron's limit", kernel_->reflection().name, excess));
  }

  static void append(host::Region& region, llvm::Align alignment, std::uint64_t& end) {
    region.place = llvm::alignTo(end, alignment);
    end = region.place + region.bytes;
  }

  // The most aligned come first, so that no padding counts against the limit.
  void place_threadgroup_variables() {
    std::vector<llvm::GlobalVariable*> variables;
    for (llvm::GlobalVariable& global : kernel_->module().globals()) {
      if (global.getAddressSpace() == threadgroup_space) variables.push_back(&global);
    }
    const auto alignment = [&](const llvm::GlobalVariable* global) {
      return global->getPointerAlignment(kernel_->layout());
    };
    llvm::stable_sort(variables, [&](auto* a, auto* b) { return alignment(a) > alignment(b); });
    for (llvm::GlobalVariable* variable : variables) {
      append(add_region(*variable, RegionKind::threadgroup, variable->getValueType(),
                        name_of(*variable)),
             alignment(variable), image_->threadgroup_bytes);
      if (image_->threadgroup_bytes > max_static_threadgroup_bytes)
        throw refusal(
            formatted("over {} bytes of threadgroup variables", max_static_threadgroup_bytes));
    }
  }

  void place_thread_variables() {
    std::uint64_t end = 0;
    for (llvm::AllocaInst* variable : all<llvm::AllocaInst>(kernel_->entry())) {
      if (variable->isArrayAllocation()) throw kernel_->refusal(*variable, "Metal has no alloca");
      host::Region& region = add_region(*variable, RegionKind::variable,
                                        variable->getAllocatedType(), name_of(*variable));
      region.site = kernel_->site_of(*variable);
      append(region, variable->getAlign(), end);
      frame_offsets_[variable] = region.place;
      if (end > max_frame_bytes)
        throw refusal(formatted("over {} bytes of variables for each thread", max_frame_bytes));
    }
    if (image_->is_checked) image_->frame_bytes = llvm::alignTo(end, 64);
  }

  void address_threadgroup_variables() {
    llvm::BasicBlock& first = kernel_->entry().getEntryBlock();
    for (const auto& [object, number] : objects_) {
      auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
      if (variable == nullptr) continue;
      llvm::convertUsersOfConstantsToInstructions({variable});
      builder_.SetInsertPoint(&first, first.begin());
      llvm::Value* memory = kernel_->load_group_field(builder_, variable->getType(),
                                                      offsetof(host::Group, threadgroup_memory));
      variable->replaceAllUsesWith(
          builder_.CreatePtrAdd(memory, builder_.getInt64(image_->regions[number].place)));
      variable->eraseFromParent();
    }
  }

  // Real kernels misalign vectors and get away with it, where the host's aligned moves would trap.
  void forget_alignments() const {
    for (llvm::Instruction* access : all(kernel_->entry())) {
      if (access->isAtomic()) continue;
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access))
        llvm::setLoadStoreAlignment(access, llvm::Align(1));
      if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(access))
        block->setDestAlignment(llvm::Align(1));
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(access))
        copy->setSourceAlignment(llvm::Align(1));
    }
  }

  // Leaves the kernel with no real address of anything.
  void virtualize() {
    std::vector<llvm::GlobalVariable*> tables;
    for (llvm::GlobalVariable& global : kernel_->module().globals()) {
      if (global.getAddressSpace() == threadgroup_space) continue;
      add_region(global, RegionKind::table, global.getValueType(), name_of(global)).place =
          tables.size();
      tables.push_back(&global);
    }
    for (const auto& [object, number] : objects_) {
      object->replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(
          builder_.getInt64(host::region_start(number)), object->getType()));
      if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(object)) variable->eraseFromParent();
      if (image_->regions[number].kind == RegionKind::threadgroup)
        llvm::cast<llvm::GlobalVariable>(object)->eraseFromParent();
    }
    std::vector<llvm::Constant*> addresses;
    for (llvm::GlobalVariable* table : tables)
      addresses.push_back(
          llvm::ConstantExpr::getPointerBitCastOrAddrSpaceCast(table, builder_.getPtrTy()));
    auto* type = llvm::ArrayType::get(builder_.getPtrTy(), addresses.size());
    kernel_->export_constant(host::tables_symbol, llvm::ConstantArray::get(type, addresses));
  }

  Kernel* kernel_;
  host::Image* image_;
  Builder builder_;
  RegionNumbers objects_;
  FrameOffsets frame_offsets_;
};

}  // namespace

void place_memory(Kernel& kernel) { Placer(kernel).run(); }

}  // namespace iron::metal
