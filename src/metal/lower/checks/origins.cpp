#include "metal/lower/checks/origins.h"

namespace iron::metal {
namespace {

using llvm::Instruction;
using llvm::Value;

bool is_zero(const Value* origins) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(origins);
  return constant != nullptr && constant->isNullValue();
}

unsigned member_count(const llvm::Type* type) {
  return type->isStructTy() ? type->getStructNumElements()
                            : static_cast<unsigned>(type->getArrayNumElements());
}

// Returns the bytes of `x & mask` that still depend on x. Where the mask makes room for a
// bit-field, a byte that is partly written counts as defined.
llvm::APInt surviving_bytes(const llvm::APInt& mask, bool is_insertion) {
  llvm::APInt bytes(mask.getBitWidth(), 0);
  for (unsigned bit = 0; bit < mask.getBitWidth(); bit += 8) {
    const std::uint64_t byte = mask.extractBitsAsZExtValue(8, bit);
    if (is_insertion ? byte == 0xFF : byte != 0) bytes.setBits(bit, bit + 8);
  }
  return bytes;
}

Value* bytewise_either(Builder& builder, Value* first, Value* second) {
  if (is_zero(first) || is_zero(second) || first->getType()->isIntegerTy(8))
    return OriginTracker::either(builder, first, second);
  auto* bytes =
      llvm::FixedVectorType::get(builder.getInt8Ty(), first->getType()->getIntegerBitWidth() / 8);
  return builder.CreateBitCast(
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, builder.CreateBitCast(first, bytes),
                                    builder.CreateBitCast(second, bytes)),
      first->getType());
}

}  // namespace

OriginTracker::OriginTracker(const llvm::DataLayout& layout,
                             const std::vector<Instruction*>& sources)
    : layout_(&layout) {
  std::vector<const Value*> pending(sources.begin(), sources.end());
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!tracked_.insert(value).second) continue;
    for (const llvm::User* user : value->users()) {
      if (!user->getType()->isVoidTy() && !llvm::isa<llvm::LoadInst>(user)) pending.push_back(user);
    }
  }
}

llvm::Type* OriginTracker::type_for(llvm::Type* type) const {
  if (type->isArrayTy())
    return llvm::ArrayType::get(type_for(type->getArrayElementType()), type->getArrayNumElements());
  if (const auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
    std::vector<llvm::Type*> members;
    for (llvm::Type* member : structure->elements()) members.push_back(type_for(member));
    return llvm::StructType::get(type->getContext(), members, structure->isPacked());
  }
  return llvm::IntegerType::get(type->getContext(),
                                static_cast<unsigned>(layout_->getTypeStoreSizeInBits(type)));
}

Value* OriginTracker::of(Value* value) const {
  Value* origins = origins_.lookup(value);
  return origins != nullptr ? origins : llvm::Constant::getNullValue(type_for(value->getType()));
}

Value* OriginTracker::either(Builder& builder, Value* first, Value* second) {
  if (is_zero(first) || is_zero(second)) return is_zero(first) ? second : first;
  if (first->getType()->isIntegerTy())
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::umax, first, second);
  return builder.CreateSelect(builder.CreateIsNull(summary(builder, {first})), second, first);
}

Value* OriginTracker::summary(Builder& builder, llvm::ArrayRef<Value*> origins) {
  Value* result = builder.getInt64(0);
  for (Value* part : origins) {
    llvm::Type* type = part->getType();
    if (type->isAggregateType()) {
      for (unsigned i = 0; i < member_count(type); ++i)
        result = either(builder, result, summary(builder, {builder.CreateExtractValue(part, i)}));
      continue;
    }
    for (unsigned bit = 0; bit < type->getIntegerBitWidth(); bit += 64) {
      Value* word = bit == 0 ? part : builder.CreateLShr(part, bit);
      result = either(builder, result, builder.CreateZExtOrTrunc(word, builder.getInt64Ty()));
    }
  }
  return result;
}

Value* OriginTracker::resized(Builder& builder, Value* origins, llvm::Type* type) {
  if (origins->getType() == type) return origins;
  Value* result = llvm::Constant::getNullValue(type);
  if (is_zero(origins)) return result;
  if (type->isAggregateType()) {
    for (unsigned i = 0; i < member_count(type); ++i)
      result = builder.CreateInsertValue(
          result, resized(builder, origins, llvm::ExtractValueInst::getIndexedType(type, i)), i);
    return result;
  }
  Value* first = origins;
  if (!origins->getType()->isIntegerTy(8)) {
    Value* word = summary(builder, {origins});
    Value* zeros = builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, word, builder.getFalse());
    first = builder.CreateTrunc(builder.CreateLShr(word, builder.CreateAnd(zeros, 56)),
                                builder.getInt8Ty());
  }
  if (type->isIntegerTy(8)) return first;
  return builder.CreateMul(
      builder.CreateZExt(first, type),
      builder.getInt(llvm::APInt::getSplat(type->getIntegerBitWidth(), llvm::APInt(8, 1))));
}

Value* OriginTracker::of_any_operand(Builder& builder, Instruction& instruction) const {
  llvm::Type* type = type_for(instruction.getType());
  Value* result = llvm::Constant::getNullValue(type);
  for (Value* operand : instruction.operands()) {
    if (is_tracked(operand)) result = either(builder, result, resized(builder, of(operand), type));
  }
  return result;
}

// Passes pack several variables into one integer with these, so they have to be exact to the byte.
Value* OriginTracker::of_bitwise(Builder& builder, Instruction& instruction) const {
  Value* left = instruction.getOperand(0);
  Value* right = instruction.getOperand(1);
  const bool is_and = instruction.getOpcode() == Instruction::And;
  if (llvm::isa<llvm::ConstantInt>(left)) std::swap(left, right);
  const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(right);
  if (is_and && mask != nullptr && mask->getBitWidth() % 8 == 0)
    return builder.CreateAnd(
        of(left), surviving_bytes(mask->getValue(), instruction.getName().starts_with("bf.clear")));
  Value* origins = bytewise_either(builder, of(left), of(right));
  return is_and || instruction.getType()->isIntegerTy(1)
             ? unless_decided(builder, instruction, origins)
             : origins;
}

// One defined operand can decide the result: a zero in `&` or `*`, or a true in `|`.
Value* OriginTracker::unless_decided(Builder& builder, Instruction& instruction,
                                     Value* origins) const {
  for (Value* operand : instruction.operands()) {
    Value* decides =
        instruction.getOpcode() == Instruction::Or ? operand : builder.CreateIsNull(operand);
    origins = builder.CreateSelect(builder.CreateAnd(decides, builder.CreateIsNull(of(operand))),
                                   llvm::Constant::getNullValue(origins->getType()), origins);
  }
  return origins;
}

Value* OriginTracker::compute(Builder& builder, Instruction& instruction) {
  llvm::Type* type = type_for(instruction.getType());
  const auto operand = [&](unsigned i) { return of(instruction.getOperand(i)); };
  if (instruction.getType()->isVectorTy() && !llvm::isa<llvm::PHINode>(instruction))
    return of_any_operand(builder, instruction);
  switch (instruction.getOpcode()) {
    case Instruction::PHI:
      phis_.push_back(llvm::cast<llvm::PHINode>(&instruction));
      return builder.CreatePHI(type, instruction.getNumOperands());
    case Instruction::Select:
      return either(builder, resized(builder, operand(0), type),
                    builder.CreateSelect(instruction.getOperand(0), operand(1), operand(2)));
    case Instruction::ZExt:
    case Instruction::Trunc: return builder.CreateZExtOrTrunc(operand(0), type);
    case Instruction::And:
    case Instruction::Or: return of_bitwise(builder, instruction);
    case Instruction::Shl:
    case Instruction::LShr: {
      auto* count = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
      if (count == nullptr || count->getType() != type) break;
      return builder.CreateBinOp(llvm::cast<llvm::BinaryOperator>(instruction).getOpcode(),
                                 operand(0),
                                 llvm::ConstantInt::get(type, count->getZExtValue() & ~7U));
    }
    case Instruction::Mul: {  // By 0x01010101 is how a byte fills a word.
      Value* origins = unless_decided(builder, instruction, of_any_operand(builder, instruction));
      const bool widens = llvm::isa<llvm::ZExtInst>(instruction.getOperand(0));
      return widens ? resized(builder, resized(builder, origins, builder.getInt8Ty()), type)
                    : origins;
    }
    case Instruction::ExtractValue:
      return builder.CreateExtractValue(
          operand(0), llvm::cast<llvm::ExtractValueInst>(instruction).getIndices());
    case Instruction::InsertValue:
      return builder.CreateInsertValue(operand(0), operand(1),
                                       llvm::cast<llvm::InsertValueInst>(instruction).getIndices());
    default: break;
  }
  return of_any_operand(builder, instruction);
}

void OriginTracker::propagate(Instruction& instruction) {
  if (!is_tracked(&instruction)) return;
  Builder builder(&instruction);
  set(&instruction, compute(builder, instruction));
}

void OriginTracker::finish() {
  for (llvm::PHINode* phi : phis_) {
    auto* origins = llvm::cast<llvm::PHINode>(of(phi));
    for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i)
      origins->addIncoming(of(phi->getIncomingValue(i)), phi->getIncomingBlock(i));
  }
}

}  // namespace iron::metal
