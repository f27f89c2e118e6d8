#include "compiler/targets/cpu/tile/pack_operands.h"

#include "compiler/ir/rewriter.h"
#include "compiler/ir/walk.h"

namespace iron::passes::cpu_tiles {
namespace {

using namespace ir;

class Packer : public Rewriter {
 public:
  explicit Packer(const Function& function)
      : Rewriter(function), definitions_(find_definitions(function)) {}

 protected:
  void rewrite(const Op& op) override {
    if (op.code != Opcode::dot) return copy(op);
    const DType wide = source().dtype(op.result());
    const ValueId left = converted(op.operands[0], wide);
    const ValueId unpacked = converted(op.operands[1], wide);
    const ValueId right = make_tile(Opcode::broadcast, {unpacked}, dtype(unpacked),
                                    source().shape(op.operands[1]), {.into_panels = true});
    bind(op.result(), make_tile(Opcode::dot, {left, right, mapped(op.operands[2])}, wide,
                                source().shape(op.result())));
  }

 private:
  // With the transposition last, it writes straight to where the product reads.
  ValueId converted(ValueId tile, DType wide) {
    if (is_in_words(source().dtype(tile))) return mapped(tile);
    const Op* op = definitions_[tile];
    if (source().dtype(tile) != wide && op != nullptr && op->code == Opcode::transpose)
      return transpose(*this, cast(mapped(op->operands[0]), wide));
    return cast(mapped(tile), wide);
  }

  std::vector<const Op*> definitions_;
};

}  // namespace

Function pack_dot_operands(const Function& function) { return Packer(function).run(); }

}  // namespace iron::passes::cpu_tiles
