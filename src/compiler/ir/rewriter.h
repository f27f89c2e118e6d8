#pragma once

#include "compiler/ir/builder.h"

namespace iron::ir {

/// Builds a new function from an old one. A pass overrides `rewrite` for the ops that it changes.
///
/// The two functions number their values apart. `mapped` turns a source value into the target's.
class Rewriter : public Builder {
 public:
  explicit Rewriter(const Function& source);

  /// Rewrite the whole source
  virtual Function run();

 protected:
  /// Add whatever replaces the op, and bind its results. The default copies it.
  virtual void rewrite(const Op& op) { copy(op); }

  /// Add the same op on mapped operands, with its blocks rewritten
  void copy(const Op& op);

  /// Rewrite ops into the current block
  virtual void rewrite_ops(std::span<const Op> ops);

  /// Rewrite a block's ops into the current block, and return its mapped yields
  Values inline_block(const Block& block, const Values& arguments = {});

  ValueId mapped(ValueId value);
  Values mapped(std::span<const ValueId> values);
  bool is_mapped(ValueId value) const;
  void bind(ValueId value, ValueId replacement) { mapping_[value] = replacement; }
  void bind(std::span<const ValueId> values, const Values& replacements);

  const Function& source() const { return *source_; }

 private:
  const Function* source_;
  Values mapping_;
};

}  // namespace iron::ir
