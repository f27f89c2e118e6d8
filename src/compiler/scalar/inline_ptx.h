// The author's own PTX, as Triton's `inline_asm_elementwise` gives it.
//
// An `inline_ptx` op on tiles stands for a copy of the text for each {length} elements of a thread.
// On plain values it has a register for each constraint. Its text is a line of those, and the PTX.
#pragma once

#include <iron/error.h>

#include "compiler/ir/builder.h"

namespace iron::passes {

struct InlinePtx {
  std::string text;         ///< In which `$0` is the first register
  std::string constraints;  ///< As LLVM has them, such as "=r,r,~{memory}"
  /// The elements that it takes of each operand. Those under 32 bits share registers.
  std::size_t pack = 1;
  bool is_pure = true;

  static InlinePtx of(const ir::Op& op);

  /// Return the constraints of its outputs and then its inputs, without what it clobbers
  std::vector<std::string> registers() const;
};

/// Add PTX that gives a value or a tile of each dtype. Throws an `Error` for unsuitable
/// constraints.
ir::Values add_inline_ptx(ir::Builder& builder, const InlinePtx& ptx, const ir::Values& operands,
                          const std::vector<DType>& results, ir::Shape shape);

/// Add one copy, for up to `pack` elements of each operand, and return `pack` of each result
std::vector<ir::Values> ptx_on_elements(ir::Builder& builder, const InlinePtx& ptx,
                                        const std::vector<ir::Values>& operands,
                                        const std::vector<DType>& results);

/// Return the error of a device that is no NVIDIA GPU
Error ptx_refusal(const ir::Op& op);

}  // namespace iron::passes
