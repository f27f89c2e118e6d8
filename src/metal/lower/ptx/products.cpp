#include "metal/lower/ptx/products.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ValueTracking.h>

#include <map>

#include "metal/lower/ptx/warp.h"

namespace iron::metal::ptx {
namespace {

using llvm::CallInst;
using llvm::Type;
using llvm::Value;

unsigned precision_of(const Type* type) {
  return llvm::APFloat::semanticsPrecision(type->getFltSemantics());
}

// Whether a float, or each in a vector, is known to be exact in a narrower type.
bool fits(Value* value, Type* narrow, llvm::SmallPtrSetImpl<Value*>& seen) {
  if (!seen.insert(value).second || llvm::isa<llvm::UndefValue, llvm::ConstantAggregateZero>(value))
    return true;
  if (const auto* widened = llvm::dyn_cast<llvm::FPExtInst>(value))
    return widened->getSrcTy()->getScalarType() == narrow;
  if (const auto* whole = llvm::dyn_cast<llvm::SIToFPInst>(value))
    return llvm::ComputeMaxSignificantBits(whole->getOperand(0), whole->getDataLayout()) <=
           precision_of(narrow) + 1;
  if (const auto* whole = llvm::dyn_cast<llvm::UIToFPInst>(value))
    return llvm::computeKnownBits(whole->getOperand(0), whole->getDataLayout())
               .countMaxActiveBits() <= precision_of(narrow);
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value))
    return llvm::ConstantFP::isValueValidForType(narrow, constant->getValue());
  const bool only_moves = llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::ExtractElementInst,
                                    llvm::InsertElementInst, llvm::ShuffleVectorInst>(value);
  return only_moves && llvm::all_of(llvm::cast<llvm::User>(value)->operands(), [&](Value* operand) {
           return !operand->getType()->isFPOrFPVectorTy() || fits(operand, narrow, seen);
         });
}

bool all_fit(llvm::ArrayRef<llvm::Use> operands, Type* narrow) {
  llvm::SmallPtrSet<Value*, 8> seen;
  return llvm::all_of(operands, [&](Value* operand) { return fits(operand, narrow, seen); });
}

// Looks through the instructions that only take the two results apart.
std::vector<llvm::Instruction*> users_of_results(CallInst& product) {
  std::vector<llvm::Instruction*> users;
  for (llvm::User* user : product.users()) {
    if (!llvm::isa<llvm::ExtractValueInst>(user)) {
      users.push_back(llvm::cast<llvm::Instruction>(user));
      continue;
    }
    for (llvm::User* next : user->users()) users.push_back(llvm::cast<llvm::Instruction>(next));
  }
  return users;
}

Products alone(CallInst& product) {
  Builder types(product.getContext());
  const llvm::ArrayRef<llvm::Use> operands(product.arg_begin(), product.arg_end());
  Products products{{{&product}}, types.getFloatTy(), types.getFloatTy()};
  for (Type* narrow : {types.getBFloatTy(), types.getHalfTy()}) {
    if (all_fit(operands.take_front(sum), narrow)) products.operands = narrow;
  }
  const auto rounds_to_half = [](const llvm::Instruction* user) {
    return llvm::isa<llvm::FPTruncInst>(user) && user->getType()->isHalfTy();
  };
  if (products.operands->isHalfTy() && all_fit(operands.drop_front(sum), products.operands) &&
      llvm::all_of(users_of_results(product), rounds_to_half))
    products.sums = products.operands;
  return products;
}

bool can_wait_for(CallInst& product, const CallInst& later) {
  return llvm::all_of(users_of_results(product), [&](const llvm::Instruction* user) {
    return user->getParent() != later.getParent() || llvm::isa<llvm::PHINode>(user) ||
           later.comesBefore(user);
  });
}

// Puts off the arithmetic on results until it is needed, so that products can wait too.
void postpone_uses(llvm::BasicBlock& block) {
  llvm::SmallPtrSet<const Value*, 32> derived;
  std::vector<llvm::Instruction*> movable;
  for (llvm::Instruction& instruction : block) {
    const bool is_plain = !llvm::isa<CallInst, llvm::PHINode>(instruction) &&
                          !instruction.isTerminator() && !instruction.mayReadOrWriteMemory();
    const auto is_derived = [&](const Value* operand) { return derived.contains(operand); };
    if (is_plain && llvm::any_of(instruction.operands(), is_derived)) {
      derived.insert(movable.emplace_back(&instruction));
    } else if (callee_name(instruction) == multiply_call) {
      derived.insert(&instruction);
    }
  }
  for (llvm::Instruction* instruction : llvm::reverse(movable)) {
    llvm::Instruction* needed_at = block.getTerminator();
    for (llvm::User* user : instruction->users()) {
      auto* next = llvm::cast<llvm::Instruction>(user);
      if (next->getParent() == &block && !llvm::isa<llvm::PHINode>(next) &&
          next->comesBefore(needed_at))
        needed_at = next;
    }
    instruction->moveBefore(needed_at->getIterator());
  }
}

// A product whose results only go into the next one's sums joins that one.
std::vector<Products> chain_products(llvm::BasicBlock& block) {
  std::vector<Products> found;
  llvm::DenseMap<const CallInst*, std::size_t> single;
  for (llvm::Instruction& instruction : block) {
    if (callee_name(instruction) != multiply_call) continue;
    auto& product = llvm::cast<CallInst>(instruction);
    Products& own = found.emplace_back(alone(product));
    if (own.operands->isFloatTy()) continue;
    CallInst* previous =
        source_of_pair(product.getArgOperand(sum), product.getArgOperand(sum + 1), multiply_call);
    const auto known = single.find(previous);
    if (known == single.end() || found[known->second].operands != own.operands ||
        users_of_results(*previous).size() != 2) {
      single[&product] = found.size() - 1;
      continue;
    }
    own.chains = {{previous, &product}};
    found[known->second].chains.clear();
  }
  std::erase_if(found, [](const Products& products) { return products.chains.empty(); });
  return found;
}

}  // namespace

std::vector<Products> group_products(llvm::BasicBlock& block) {
  postpone_uses(block);
  std::vector<Products> found = chain_products(block);
  std::map<std::vector<const void*>, Products*> unpaired;
  for (Products& products : found) {
    if (products.operands->isFloatTy()) continue;
    const Chain& chain = products.chains.front();
    std::vector<const void*> key{products.operands, products.sums};
    for (const CallInst* product : chain)
      key.insert(key.end(), {product->getArgOperand(right), product->getArgOperand(right + 1)});
    Products*& earlier = unpaired[key];
    if (earlier == nullptr || !can_wait_for(*earlier->chains.front().back(), *chain.back())) {
      earlier = &products;
      continue;
    }
    products.chains.insert(products.chains.begin(), earlier->chains.front());
    std::exchange(earlier, nullptr)->chains.clear();
  }
  std::erase_if(found, [](const Products& products) { return products.chains.empty(); });
  return found;
}

CallInst* source_of_pair(Value* first, Value* second, llvm::StringRef callee) {
  const auto source_of = [](Value* value, unsigned index) {
    auto* part = llvm::dyn_cast<llvm::ExtractValueInst>(value);
    return part != nullptr && part->getIndices().front() == index ? part->getAggregateOperand()
                                                                  : nullptr;
  };
  Value* source = source_of(first, 0);
  return source != nullptr && source == source_of(second, 1) && callee_name(*source) == callee
             ? llvm::cast<CallInst>(source)
             : nullptr;
}

}  // namespace iron::metal::ptx
