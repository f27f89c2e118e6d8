#include <iron/grid.h>

#include "abi/ptx_code.h"
#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using Parameter = abi::MetalParameter;

constexpr unsigned quad_size = 4;

// The values of the built-in attributes.
class Builtins {
 public:
  Builtins(const Kernel& kernel, Builder& builder) : kernel_(&kernel), builder_(&builder) {}

  llvm::Value* value(std::string_view attribute, unsigned axis) const {
    if (attribute == "thread_position_in_threadgroup") return place(Place::thread, axis);
    if (attribute == "thread_position_in_grid") {
      llvm::Value* first =
          builder_->CreateMul(place(Place::group, axis), place(Place::dispatch_size, axis));
      return builder_->CreateAdd(first, place(Place::thread, axis));
    }
    if (attribute == "threadgroup_position_in_grid") return place(Place::group, axis);
    if (attribute == "threads_per_threadgroup") return place(Place::group_size, axis);
    if (attribute == "dispatch_threads_per_threadgroup") return place(Place::dispatch_size, axis);
    if (attribute == "threadgroups_per_grid") return place(Place::grid_groups, axis);
    if (attribute == "threads_per_grid" || attribute == "grid_size")
      return place(Place::grid_threads, axis);
    if (attribute == "grid_origin") return builder_->getInt32(0);
    if (attribute == "thread_index_in_threadgroup") return index();
    if (attribute == "threads_per_simdgroup" || attribute == "thread_execution_width")
      return builder_->getInt32(simd_size);
    if (llvm::Value* found = of_runs(attribute, "simdgroup", simd_size)) return found;
    if (llvm::Value* found = of_runs(attribute, "quadgroup", quad_size)) return found;
    throw internal_error("[[{}]] has no value", attribute);
  }

 private:
  llvm::Value* of_runs(std::string_view attribute, std::string_view run, unsigned width) const {
    llvm::Value* size = builder_->getInt32(width);
    const auto count = [&](Place sides) {
      llvm::Value* threads = builder_->CreateMul(
          place(sides, 0), builder_->CreateMul(place(sides, 1), place(sides, 2)));
      return builder_->CreateUDiv(builder_->CreateAdd(threads, builder_->getInt32(width - 1)),
                                  size);
    };
    if (attribute == formatted("thread_index_in_{}", run))
      return builder_->CreateURem(index(), size);
    if (attribute == formatted("{}_index_in_threadgroup", run))
      return builder_->CreateUDiv(index(), size);
    if (attribute == formatted("{}s_per_threadgroup", run)) return count(Place::group_size);
    if (attribute == formatted("dispatch_{}s_per_threadgroup", run))
      return count(Place::dispatch_size);
    return nullptr;
  }

  llvm::Value* place(Place which, unsigned axis) const {
    return kernel_->place(*builder_, which, axis);
  }
  llvm::Value* index() const { return place(Place::thread_index, 0); }

  const Kernel* kernel_;
  Builder* builder_;
};

/// Store what the launch gives a parameter
void store_parameter(const Kernel& kernel, Builder& builder, unsigned number, llvm::Value* memory) {
  const Parameter& parameter = kernel.reflection().parameters[number];
  const auto word = [&](unsigned place) {
    return kernel.call_stand_in(builder, argument_call, builder.getInt64Ty(),
                                {builder.getInt32(number), builder.getInt32(place)});
  };
  const auto put = [&](llvm::Value* value, llvm::Value* start, unsigned place) {
    builder.CreateStore(value, builder.CreateConstGEP1_32(value->getType(), start, place));
  };
  if (parameter.kind == Parameter::Kind::builtin) {
    llvm::Type* type =
        builder.getIntNTy(8 * static_cast<unsigned>(size_of(parameter.dtype.value_or(u32))));
    for (unsigned axis = 0; axis < parameter.components; ++axis)
      put(builder.CreateZExtOrTrunc(Builtins(kernel, builder).value(parameter.attribute, axis),
                                    type),
          memory, axis);
  } else if (parameter.kind == Parameter::Kind::texture || parameter.rank) {
    // The thread's own copy of the descriptor folds away, where one in memory would be loaded.
    const auto words = static_cast<unsigned>(abi::ptx::words_of(parameter));
    llvm::Value* descriptor =
        builder.CreateAlloca(llvm::ArrayType::get(builder.getInt64Ty(), words));
    for (unsigned place = 0; place < words; ++place) put(word(place), descriptor, place);
    put(descriptor, memory, 0);
  } else {
    put(word(0), memory, 0);
  }
}

/// Return memory for each argument, whether clang passes it there or not
std::vector<llvm::Value*> allocate_arguments(const llvm::Function& function, Builder& builder) {
  std::vector<llvm::Value*> memories;
  for (const llvm::Argument& argument : function.args()) {
    llvm::AllocaInst* memory = builder.CreateAlloca(
        argument.hasByValAttr() ? argument.getParamByValType() : argument.getType());
    memory->setAlignment(llvm::Align(16));
    memories.push_back(memory);
  }
  return memories;
}

/// Return null if the code does not use it after all
llvm::Value* define_global(llvm::Module& module, const std::string& symbol) {
  llvm::GlobalVariable* global = module.getNamedGlobal(symbol);
  if (global == nullptr) return nullptr;
  global->setConstant(false);  // So each thread gets its own.
  global->setInitializer(llvm::Constant::getNullValue(global->getValueType()));
  return global;
}

void call_initializers(llvm::Module& module, Builder& builder) {
  const llvm::GlobalVariable* list = module.getNamedGlobal("llvm.global_ctors");
  if (list == nullptr) return;
  for (const llvm::Use& item : list->getInitializer()->operands())
    builder.CreateCall(llvm::cast<llvm::Function>(llvm::cast<llvm::User>(item)->getOperand(1)));
}

}  // namespace

void build_entry(Kernel& kernel, llvm::Function& function,
                 const std::vector<Destination>& destinations) {
  llvm::Module& module = kernel.module();
  Builder builder(llvm::BasicBlock::Create(module.getContext(), "entry", &kernel.entry()));
  std::vector<llvm::Value*> arguments = allocate_arguments(function, builder);
  for (unsigned number = 0; number < destinations.size(); ++number) {
    const auto& [argument, global, offset] = destinations[number];
    if (llvm::Value* memory =
            global.empty() ? arguments.at(argument) : define_global(module, global))
      store_parameter(kernel, builder, number,
                      builder.CreatePtrAdd(memory, builder.getInt64(offset)));
  }
  for (const llvm::Argument& argument : function.args()) {
    llvm::Value*& value = arguments[argument.getArgNo()];
    if (!argument.hasByValAttr()) value = builder.CreateLoad(argument.getType(), value);
  }
  call_initializers(module, builder);
  builder.CreateCall(&function, arguments)->setAttributes(function.getAttributes());
  builder.CreateRetVoid();
  for (llvm::CallInst* call : kernel.calls_of("__iron_lane_index")) {
    builder.SetInsertPoint(call);
    replace(*call, builder.CreateAnd(kernel.place(builder, Place::thread_index), simd_size - 1));
  }

  for (llvm::CallInst* call : kernel.calls_of("__iron_simdgroup_index")) {
    builder.SetInsertPoint(call);
    replace(*call, Builtins(kernel, builder).value("simdgroup_index_in_threadgroup", 0));
  }

  // Nothing else is wanted for its own sake.
  for (llvm::GlobalVariable& global : llvm::make_early_inc_range(module.globals())) {
    if (global.getName().starts_with("llvm.")) global.eraseFromParent();
  }
  for (llvm::GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    if (!object.isDeclaration() && &object != &kernel.entry())
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

}  // namespace iron::metal
