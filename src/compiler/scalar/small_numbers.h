// Arithmetic and conversions for the dtypes that no target computes in: fp8, fp4 and 4-bit
// integers.
#pragma once

#include "compiler/ir/rewriter.h"
#include "compiler/scalar/target.h"

namespace iron::passes {

/// Writes the ops on some of those dtypes as ops on their codes, and on ordinary numbers
class SmallNumberRewriter : public ir::Rewriter {
 public:
  struct Settings {
    bool (*handles)(DType);
    bool is_cuda = false;
    bool converts_fp8 = false;  ///< Whether instructions take fp8 to f16, and f32 to fp8
  };

  /// `source` is `typed`, or a copy in which the values that this handles are u8
  SmallNumberRewriter(const ir::Function& source, const ir::Function& typed, Settings settings)
      : Rewriter(source), typed_(&typed), settings_(settings) {}

 protected:
  void rewrite(const ir::Op& op) override;

  const ir::Function& typed() const { return *typed_; }

 private:
  bool handles(ir::ValueId value) const { return settings_.handles(typed().dtype(value)); }

  ir::ValueId read_as(ir::ValueId original, DType to);
  void bind_from(ir::ValueId result, ir::ValueId number);
  void compute(const ir::Op& op);

  const ir::Function* typed_;
  Settings settings_;
};

/// Convert a number to f32, on its way to a narrower float. An f64 is rounded to odd, after which
/// the second rounding gives what one alone would.
ir::ValueId on_way_to_narrow_float(ir::Builder& builder, ir::ValueId number);

/// Whether a function has a value or an array of a dtype that passes the test
bool has_dtype(const ir::Function& function, bool (*test)(DType));

/// Leave fp8 only loaded, stored, selected and reinterpreted. From sm_89 on, it is also cast to f16
/// and from f32. Runs before `widen`.
ir::Function expand_fp8(const ir::Function& function, Target target, const CudaGpu& gpu);

}  // namespace iron::passes
