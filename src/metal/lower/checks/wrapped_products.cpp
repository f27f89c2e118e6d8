#include "metal/lower/checks/wrapped_products.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/PostOrderIterator.h>

namespace iron::metal {
namespace {

using llvm::Instruction;
using llvm::Value;
using Set = llvm::DenseSet<const Value*>;

// A shorter one divides an index among packed elements. A longer one takes a hash's top bits.
constexpr std::uint64_t long_shift = 10;

bool is_product(const Instruction& instruction) {
  return instruction.getType()->isIntegerTy(32) && (instruction.getOpcode() == Instruction::Mul ||
                                                    instruction.getOpcode() == Instruction::Shl);
}

// Returns the operands that make the result wrong if they have wrapped.
llvm::SmallVector<Value*> carriers(const Instruction& instruction) {
  if (!instruction.getType()->isIntOrPtrTy()) return {};
  if (const auto* clamp = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction))
    return {clamp->getLHS(), clamp->getRHS()};
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::Or:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::AddrSpaceCast:
    case Instruction::GetElementPtr:
    case Instruction::PHI: return {instruction.op_begin(), instruction.op_end()};
    case Instruction::Select: return {instruction.getOperand(1), instruction.getOperand(2)};
    case Instruction::Shl:
    case Instruction::UDiv:
    case Instruction::SDiv: return {instruction.getOperand(0)};
    case Instruction::Trunc:
      if (!instruction.getType()->isIntegerTy(32)) return {};
      return {instruction.getOperand(0)};
    case Instruction::LShr:
    case Instruction::AShr: {
      const auto* count = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
      if (count == nullptr || count->getZExtValue() >= long_shift) return {};
      return {instruction.getOperand(0)};
    }
    default: return {};
  }
}

Set feeding_addresses(llvm::Function& function) {
  std::vector<const Value*> pending;
  for (const Instruction& instruction : llvm::instructions(function)) {
    if (!instruction.mayReadOrWriteMemory()) continue;
    for (const Value* operand : instruction.operands()) {
      if (operand->getType()->isPointerTy()) pending.push_back(operand);
    }
  }
  Set found;
  while (!pending.empty()) {
    const auto* instruction = llvm::dyn_cast<Instruction>(pending.back());
    pending.pop_back();
    if (instruction != nullptr && found.insert(instruction).second)
      llvm::append_range(pending, carriers(*instruction));
  }
  return found;
}

Set between_products_and_addresses(llvm::Function& function) {
  const Set feeding = feeding_addresses(function);
  std::vector<const Value*> pending;
  for (const Instruction& instruction : llvm::instructions(function)) {
    if (is_product(instruction)) pending.push_back(&instruction);
  }
  Set found;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!feeding.contains(value) || !found.insert(value).second) continue;
    for (const llvm::User* user : value->users()) {
      if (llvm::is_contained(carriers(*llvm::cast<Instruction>(user)), value))
        pending.push_back(user);
    }
  }
  return found;
}

// The factors are read with a sign, since unsigned code steps back by a factor that has wrapped.
// The product may then have a sign or not.
Value* wraps(Builder& builder, const Instruction& product) {
  const auto wide = [&](unsigned operand) {
    return builder.CreateSExt(product.getOperand(operand), builder.getInt64Ty());
  };
  Value* exact = product.getOpcode() == Instruction::Mul ? builder.CreateMul(wide(0), wide(1))
                                                         : builder.CreateShl(wide(0), wide(1));
  constexpr std::uint64_t half = std::uint64_t{1} << 31;
  return builder.CreateICmpUGE(builder.CreateAdd(exact, builder.getInt64(half)),
                               builder.getInt64(3 * half));
}

// Returns the last product that wrapped on the way to an instruction, or null if none leads there.
Value* latest_site(Kernel& kernel, Builder& builder, Instruction& instruction,
                   const WrappedProducts& sites) {
  Value* site = nullptr;
  if (is_product(instruction)) {
    const auto own = static_cast<std::uint16_t>(kernel.site_of(instruction));
    site = builder.CreateSelect(wraps(builder, instruction), builder.getInt16(own),
                                builder.getInt16(0));
  }
  for (const Value* operand : carriers(instruction)) {
    Value* earlier = sites.lookup(operand);
    if (earlier == nullptr) continue;
    site = site == nullptr ? earlier
                           : builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, site, earlier);
  }
  return site;
}

}  // namespace

WrappedProducts track_wrapped_products(Kernel& kernel) {
  const Set tracked = between_products_and_addresses(kernel.entry());
  Builder builder(kernel.module().getContext());
  WrappedProducts sites;
  const auto site_of = [&](const Value* value) {
    return sites.lookup_or(value, builder.getInt16(0));
  };

  std::vector<Instruction*> in_order;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&kernel.entry())) {
    for (Instruction& instruction : *block) {
      if (tracked.contains(&instruction)) in_order.push_back(&instruction);
    }
  }
  for (Instruction* instruction : in_order) {
    builder.SetInsertPoint(instruction);
    Value* site = nullptr;
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction)) {
      site = builder.CreatePHI(builder.getInt16Ty(), phi->getNumIncomingValues());
    } else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(instruction)) {
      site = builder.CreateSelect(select->getCondition(), site_of(select->getTrueValue()),
                                  site_of(select->getFalseValue()));
    } else {
      site = latest_site(kernel, builder, *instruction, sites);
    }
    if (site != nullptr) sites[instruction] = site;
  }
  for (Instruction* instruction : in_order) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
    for (unsigned k = 0; phi != nullptr && k < phi->getNumIncomingValues(); ++k)
      llvm::cast<llvm::PHINode>(sites[phi])
          ->addIncoming(site_of(phi->getIncomingValue(k)), phi->getIncomingBlock(k));
  }
  return sites;
}

}  // namespace iron::metal
