#include "compiler/tile/emulate_dots.h"

#include <bit>

#include "compiler/ir/rewriter.h"
#include "compiler/ir/shapes/rearrange.h"
#include "compiler/ir/tiles.h"
#include "compiler/ir/walk.h"
#include "compiler/tile/engine.h"
#include "support/numbers.h"

namespace iron::passes::tiles {
namespace {

using namespace ir;

// Every integer up to this is an f32.
constexpr std::uint64_t exact_in_f32 = 1 << 24;

std::uint64_t greatest_magnitude(DType dtype) {
  return std::max(lowest_integer(dtype), highest_integer(dtype));
}

class DotEmulator : public Rewriter {
 public:
  DotEmulator(const Function& function, const Machine& machine)
      : Rewriter(function),
        definitions_(find_definitions(function)),
        products_(function, machine),
        wide_(machine.target == Target::cpu ? bf16 : f16),
        is_cpu_(machine.target == Target::cpu),
        is_cuda_(machine.is_cuda()) {}

 protected:
  void rewrite(const Op& op) override {
    if (!multiplies_bytes(source(), op) || (is_cpu_ && source().dtype(op.result()) == i32) ||
        (is_cuda_ && has_instruction_for(products_.describe(op))))
      return copy(op);
    const ValueId left = widened_operand(op.operands[0]);
    const ValueId right = widened_operand(op.operands[1]);
    const ValueId sum = mapped(op.operands[2]);
    if (dtype(sum) == f32) return bind(op.result(), product(left, right, sum));
    const std::uint64_t greatest = greatest_magnitude(source().dtype(op.operands[0])) *
                                   greatest_magnitude(source().dtype(op.operands[1]));
    bind(op.result(), integer_product(left, right, sum, greatest));
  }

 private:
  // A transposition stays last, where a `dot` gets it for nothing.
  ValueId widened_operand(ValueId tile) {
    const Op* op = definitions_[tile];
    if (op != nullptr && op->code == Opcode::transpose)
      return transpose(*this, widened_operand(op->operands[0]));
    return cast(mapped(tile), wide_);
  }

  ValueId product(ValueId left, ValueId right, ValueId sum) {
    return make_tile(Opcode::dot, {left, right, sum}, f32, target().shape(sum));
  }

  // Takes as much of the depth at a time as f32 can sum exactly.
  ValueId integer_product(ValueId left, ValueId right, ValueId sum, std::uint64_t greatest) {
    const auto step = static_cast<std::uint32_t>(std::bit_floor(exact_in_f32 / greatest));
    const std::uint32_t depth = target().shape(left).columns;
    const ValueId zeros = broadcast(*this, constant(f32, 0), target().shape(sum));
    for (std::uint32_t first = 0; first < depth; first += step) {
      const std::uint32_t end = std::min(first + step, depth);
      const ValueId columns = slice(*this, left, 1, first, end);
      const ValueId part = product(columns, slice(*this, right, 0, first, end), zeros);
      sum = apply(Opcode::add, {sum, cast(part, i32)});
    }
    return sum;
  }

  std::vector<const Op*> definitions_;
  Products products_;
  DType wide_;
  bool is_cpu_;
  bool is_cuda_;
};

}  // namespace

bool multiplies_bytes(const Function& function, const Op& op) {
  return op.code == Opcode::dot && size_of(function.dtype(op.operands[0])) == 1;
}

Function emulate_dots(const Function& function, const Machine& machine) {
  return DotEmulator(function, machine).run();
}

}  // namespace iron::passes::tiles
