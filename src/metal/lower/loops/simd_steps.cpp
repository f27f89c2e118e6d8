// What the lanes of a SIMD-group do together. It rounds as runtime/sim/simd_steps.cpp does.
#include <limits>

#include "metal/lower/loops/lanes.h"

namespace iron::metal::loops {
namespace {

using Step = host::Step;
using Reduction = Step::Reduction;

Value* permuted(Builder& builder, Value* vector, llvm::function_ref<unsigned(unsigned)> source_of) {
  std::array<int, simd_size> sources{};
  for (unsigned lane = 0; lane < simd_size; ++lane)
    sources[lane] = static_cast<int>(source_of(lane));
  return builder.CreateShuffleVector(vector, sources);
}

Value* offered(Lanes& lanes, const llvm::CallInst& call, unsigned operand) {
  Value* bits = lanes.vector(call.getArgOperand(operand));
  return lanes.where_active(bits, llvm::Constant::getNullValue(bits->getType()));
}

// A lane that is inactive, or is not one, gives zero.
Value* shuffle(Lanes& lanes, const llvm::CallInst& call) {
  Builder& builder = lanes.builder();
  const auto read = [](Builder& at, Value* bits, Value* source) {
    Value* found = at.CreateExtractElement(bits, at.CreateAnd(source, simd_size - 1));
    return at.CreateSelect(at.CreateICmpULT(source, at.getInt32(simd_size)), found, at.getInt32(0));
  };
  Value* bits = offered(lanes, call, 1);
  Value* sources = lanes[call.getArgOperand(2)];
  if (!sources->getType()->isVectorTy()) return read(builder, bits, sources);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantDataVector>(sources)) {
    std::array<int, simd_size> order{};
    for (unsigned lane = 0; lane < simd_size; ++lane)
      order[lane] =
          static_cast<int>(std::min<std::uint64_t>(known->getElementAsInteger(lane), simd_size));
    return builder.CreateShuffleVector(bits, llvm::Constant::getNullValue(bits->getType()), order);
  }
  return call_helper(builder, "shuffle", bits->getType(), {bits, builder.CreateFreeze(sources)},
                     [&](Builder& inside, Values given) {
                       Value* result = given[0];
                       for (unsigned lane = 0; lane < simd_size; ++lane) {
                         Value* source = inside.CreateExtractElement(given[1], lane);
                         result = inside.CreateInsertElement(result, read(inside, given[0], source),
                                                             lane);
                       }
                       return result;
                     });
}

bool is_float(const Step& step) {
  return step.type == Step::Type::f32 || step.type == Step::Type::f16;
}

// What a scan gives its first lane.
std::uint32_t identity(const Step& step) {
  const auto of = [&](float real, std::int32_t whole, std::uint32_t natural) {
    if (is_float(step)) return std::bit_cast<std::uint32_t>(real);
    return step.type == Step::Type::i32 ? static_cast<std::uint32_t>(whole) : natural;
  };
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (step.reduction) {
    case Reduction::product: return of(1, 1, 1);
    case Reduction::min: return of(infinity, INT32_MAX, UINT32_MAX);
    case Reduction::max: return of(-infinity, INT32_MIN, 0);
    case Reduction::bit_and: return UINT32_MAX;
    default: return 0;
  }
}

// What an inactive lane adds: it leaves even -0 and NaN as they are.
std::uint32_t neutral(const Step& step) {
  if (!is_float(step) || step.reduction == Reduction::product) return identity(step);
  return std::bit_cast<std::uint32_t>(
      step.reduction == Reduction::sum ? -0.0f : std::numeric_limits<float>::quiet_NaN());
}

Value* combine_floats(Builder& builder, const Step& step, Value* a, Value* b) {
  if (step.reduction == Reduction::min) return builder.CreateMinNum(a, b);
  if (step.reduction == Reduction::max) return builder.CreateMaxNum(a, b);
  Value* result =
      step.reduction == Reduction::sum ? builder.CreateFAdd(a, b) : builder.CreateFMul(a, b);
  if (step.type == Step::Type::f32) return result;
  return builder.CreateFPExt(
      builder.CreateFPTrunc(result, a->getType()->getWithNewType(builder.getHalfTy())),
      a->getType());
}

Value* combine(Builder& builder, const Step& step, Value* a, Value* b) {
  if (is_float(step)) {
    llvm::Type* real = a->getType()->getWithNewType(builder.getFloatTy());
    return builder.CreateBitCast(combine_floats(builder, step, builder.CreateBitCast(a, real),
                                                builder.CreateBitCast(b, real)),
                                 a->getType());
  }
  using namespace llvm::Intrinsic;
  const bool is_signed = step.type == Step::Type::i32;
  switch (step.reduction) {
    case Reduction::sum: return builder.CreateAdd(a, b);
    case Reduction::product: return builder.CreateMul(a, b);
    case Reduction::min: return builder.CreateBinaryIntrinsic(is_signed ? smin : umin, a, b);
    case Reduction::max: return builder.CreateBinaryIntrinsic(is_signed ? smax : umax, a, b);
    case Reduction::bit_and: return builder.CreateAnd(a, b);
    case Reduction::bit_or: return builder.CreateOr(a, b);
    case Reduction::bit_xor: break;
  }
  return builder.CreateXor(a, b);
}

Value* scan(Builder& builder, const Step& step, Value* bits, Value* mask) {
  Value* result = bits;
  Value* total = nullptr;
  for (unsigned lane = 0; lane < simd_size; ++lane) {
    const unsigned first = lane - (lane % step.width);
    if (lane == first) total = builder.getInt32(neutral(step));
    Value* is_first = builder.CreateIsNull(builder.CreateAnd(mask, (1U << lane) - (1U << first)));
    Value* below = builder.CreateSelect(is_first, builder.getInt32(identity(step)), total);
    total = combine(builder, step, total, builder.CreateExtractElement(bits, lane));
    result =
        builder.CreateInsertElement(result, step.range == Step::Range::below ? below : total, lane);
  }
  return result;
}

Value* reduce(Lanes& lanes, const Step& step, const llvm::CallInst& call) {
  Builder& builder = lanes.builder();
  Value* bits = lanes.where_active(lanes.vector(call.getArgOperand(1)),
                                   splat(builder, builder.getInt32(neutral(step))));
  if (step.range != Step::Range::all) {
    const std::string name =
        formatted("scan{}.{}.{}.{}", step.width, static_cast<int>(step.reduction),
                  static_cast<int>(step.type), static_cast<int>(step.range));
    return call_helper(
        builder, name, bits->getType(), {bits, lanes.mask()},
        [&](Builder& inside, Values given) { return scan(inside, step, given[0], given[1]); });
  }
  for (unsigned gap = 1; gap < step.width; gap *= 2)
    bits = combine(builder, step, bits,
                   permuted(builder, bits, [&](unsigned lane) { return lane ^ gap; }));
  return step.width == simd_size ? builder.CreateExtractElement(bits, std::uint64_t{0}) : bits;
}

// `elements` has both of a lane's for a, then b, then c. Bits 1, 2 and 4 of a lane give its row,
// and bits 0 and 3 its pair of columns.
Value* multiply_matrices(Builder& builder, Values elements) {
  constexpr unsigned row_bits = 0b10110;
  std::array sums{elements[4], elements[5]};
  for (unsigned k = 0; k < 8; ++k) {
    const unsigned in_column = (k / 2 % 2) | (k / 4 * 8);
    const unsigned in_row = (k % 4 * 2) | (k / 4 * 16);
    Value* a = permuted(builder, elements[k % 2],
                        [&](unsigned lane) { return (lane & row_bits) | in_column; });
    for (unsigned j = 0; j < 2; ++j) {
      Value* b = permuted(builder, elements[2 + j],
                          [&](unsigned lane) { return (lane & ~row_bits) | in_row; });
      sums[j] = builder.CreateFAdd(sums[j], builder.CreateFMul(a, b));
    }
  }
  return pair_of(builder, sums[0], sums[1]);
}

Value* multiply(Lanes& lanes, const llvm::CallInst& call) {
  Builder& builder = lanes.builder();
  llvm::Type* reals = wide(builder.getFloatTy());
  std::vector<Value*> elements;
  for (unsigned i = 1; i < call.arg_size(); ++i)
    elements.push_back(builder.CreateBitCast(offered(lanes, call, i), reals));
  Value* sums = call_helper(builder, "multiply", llvm::StructType::get(reals, reals), elements,
                            multiply_matrices);
  const auto bits_of = [&](unsigned j) {
    Value* bits =
        builder.CreateBitCast(builder.CreateExtractValue(sums, j), wide(builder.getInt32Ty()));
    return builder.CreateZExt(bits, wide(builder.getInt64Ty()));
  };
  return builder.CreateOr(bits_of(0), builder.CreateShl(bits_of(1), 32));
}

}  // namespace

Value* write_simd_step(Lanes& lanes, const Step& step, llvm::CallInst& call) {
  Builder& builder = lanes.builder();
  const auto widened = [&](Value* bits) {
    return builder.CreateZExt(bits, bits->getType()->getWithNewBitWidth(64));
  };
  switch (step.kind) {
    case Step::Kind::shuffle: return widened(shuffle(lanes, call));
    case Step::Kind::reduce: return widened(reduce(lanes, step, call));
    case Step::Kind::multiply: return multiply(lanes, call);
    case Step::Kind::ballot: {
      Value* votes = builder.CreateTrunc(offered(lanes, call, 1), wide(builder.getInt1Ty()));
      return widened(builder.CreateBitCast(votes, builder.getInt32Ty()));
    }
    default: return nullptr;  // The lanes of a vector are always in step.
  }
}

}  // namespace iron::metal::loops
