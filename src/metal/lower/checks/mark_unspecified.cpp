// An unspecified result is an undefined value, so the checker reports it only if it comes to
// matter.
#include <llvm/IR/DebugInfoMetadata.h>

#include <cmath>

#include "metal/lower/kernel.h"
#include "metal/lower/stages.h"

namespace iron::metal {
namespace {

using host::Unspecified;
using llvm::Instruction;
using llvm::Value;

/// Return an integer that is undefined where the condition holds. If that is never, it folds away.
Value* unspecified_if(const Kernel& kernel, Builder& builder, Value* condition, Value* value,
                      Unspecified reason) {
  llvm::Type* word = builder.getInt64Ty();
  Value* marked =
      kernel.call_stand_in(builder, unspecified_call, word,
                           {builder.CreateZExt(value, word), builder.CreateZExt(condition, word),
                            builder.getInt64(static_cast<unsigned>(reason))});
  return builder.CreateSelect(condition, builder.CreateTrunc(marked, value->getType()), value);
}

/// Give the users of an instruction a value that is undefined where the condition holds
void mark(const Kernel& kernel, Instruction& result, Value* condition, Unspecified reason) {
  if (condition == llvm::ConstantInt::getFalse(result.getContext())) return;
  const std::vector<llvm::Use*> uses = [&] {
    std::vector<llvm::Use*> found;
    for (llvm::Use& use : result.uses()) found.push_back(&use);
    return found;
  }();
  Builder builder(result.getNextNode());
  builder.SetCurrentDebugLocation(result.getDebugLoc());
  Value* marked = unspecified_if(kernel, builder, condition, &result, reason);
  for (llvm::Use* use : uses) use->set(marked);
}

void mark_division(const Kernel& kernel, Instruction& division) {
  Builder builder(&division);
  Value* divisor = division.getOperand(1);
  mark(kernel, division, builder.CreateIsNull(divisor), Unspecified::division_by_zero);
  Value* is_minus_one =
      builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(divisor->getType()));
  if (division.getOpcode() != Instruction::SDiv || is_minus_one == builder.getFalse()) return;
  Value* lowest =
      builder.getInt(llvm::APInt::getSignedMinValue(divisor->getType()->getIntegerBitWidth()));
  mark(kernel, division,
       builder.CreateAnd(is_minus_one, builder.CreateICmpEQ(division.getOperand(0), lowest)),
       Unspecified::division_overflow);
}

// NaN is not among these: Metal makes 0 of it.
void mark_conversion(const Kernel& kernel, Instruction& conversion) {
  Builder builder(&conversion);
  const bool is_signed = llvm::isa<llvm::FPToSIInst>(conversion);
  const double past = std::ldexp(
      1.0, static_cast<int>(conversion.getType()->getIntegerBitWidth()) - (is_signed ? 1 : 0));
  Value* number = builder.CreateFPExt(
      builder.CreateFPExt(conversion.getOperand(0), builder.getFloatTy()), builder.getDoubleTy());
  const auto bound = [&](double value) {
    return llvm::ConstantFP::get(builder.getDoubleTy(), value);
  };
  const double below = is_signed ? std::min(-past - 1, std::nextafter(-past, -2 * past)) : -1;
  mark(kernel, conversion,
       builder.CreateOr(builder.CreateFCmpOGE(number, bound(past)),
                        builder.CreateFCmpOLE(number, bound(below))),
       Unspecified::float_past_integer);
}

void mark_missing_return(const Kernel& kernel, llvm::IntrinsicInst& trap) {
  Builder builder(&trap);
  llvm::Function& function = *trap.getFunction();
  llvm::Type* type = function.getReturnType();
  if (type->isVoidTy()) {  // The result is a class that is returned through memory.
    builder.CreateRetVoid();
  } else {
    Value* result = Builder(&function.front(), function.front().begin()).CreateAlloca(type);
    builder.CreateMemSet(result,
                         unspecified_if(kernel, builder, builder.getTrue(), builder.getInt8(0),
                                        Unspecified::missing_return),
                         kernel.layout().getTypeAllocSize(type), llvm::Align(1));
    builder.CreateRet(builder.CreateLoad(type, result));
  }
  trap.getParent()->getTerminator()->eraseFromParent();
  trap.eraseFromParent();
}

/// Whether two values are computed alike, as both sides of `x[i] != x[i]` are
bool are_alike(const Value* a, const Value* b, unsigned depth = 8) {
  if (a == b) return true;
  const auto* left = llvm::dyn_cast<Instruction>(a);
  const auto* right = llvm::dyn_cast<Instruction>(b);
  if (depth == 0 || left == nullptr || right == nullptr || !left->isSameOperationAs(right) ||
      llvm::isa<llvm::CallInst, llvm::PHINode, llvm::AllocaInst>(left) || left->isAtomic())
    return false;
  // A store might come between two loads, unless they are of one expression.
  if (llvm::isa<llvm::LoadInst>(left) &&
      (!left->getDebugLoc() || !right->getDebugLoc() ||
       left->getDebugLoc().getLine() != right->getDebugLoc().getLine()))
    return false;
  return std::ranges::equal(
      left->operand_values(), right->operand_values(),
      [&](const Value* x, const Value* y) { return are_alike(x, y, depth - 1); });
}

}  // namespace

void mark_unspecified(Kernel& kernel) {
  for (llvm::CallInst* call : kernel.calls_of("__iron_unspecified_if")) {
    Builder builder(call);
    replace(*call, unspecified_if(kernel, builder, call->getArgOperand(1), call->getArgOperand(0),
                                  static_cast<Unspecified>(constant_operand(*call, 2))));
  }
  for (llvm::CallInst* trap : kernel.calls_of("llvm.ubsantrap"))
    mark_missing_return(kernel, llvm::cast<llvm::IntrinsicInst>(*trap));
  for (llvm::Function& function : kernel.module()) {
    if (&function == &kernel.entry()) continue;
    for (Instruction* instruction : all(function)) {
      if (!instruction->getType()->isIntegerTy() ||
          instruction->getType()->getIntegerBitWidth() > 64)
        continue;
      if (instruction->isIntDivRem()) mark_division(kernel, *instruction);
      if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction))
        mark_conversion(kernel, *instruction);
    }
  }
}

void mark_nan_tests(Kernel& kernel, const std::set<std::string>& lines_that_honour_nan) {
  for (llvm::FCmpInst* test : all<llvm::FCmpInst>(kernel.entry())) {
    const llvm::DILocation* place = test->getDebugLoc().get();
    const bool is_equality = test->getPredicate() == llvm::CmpInst::FCMP_UNE ||
                             test->getPredicate() == llvm::CmpInst::FCMP_OEQ;
    if (!is_equality || place == nullptr || !are_alike(test->getOperand(0), test->getOperand(1)) ||
        lines_that_honour_nan.contains(
            formatted("{}:{}", place->getFilename().str(), place->getLine())))
      continue;
    mark(kernel, *test, Builder(test).CreateFCmpUNO(test->getOperand(0), test->getOperand(0)),
         Unspecified::nan_test);
  }
}

}  // namespace iron::metal
