#pragma once

#include <vector>

#include "compiler/ir/rewriter.h"

namespace iron::dsl {

/// Replaces each of these variables that is only ever initialised with its value
///
/// Tracing makes every temporary a variable, so this leaves the IR as the author would expect it.
class VariableForwarder : public ir::Rewriter {
 public:
  VariableForwarder(const ir::Function& function, const ir::Values& variables);

 protected:
  void rewrite(const ir::Op& op) override;
  bool is_forwarded(ir::ValueId variable) const { return forwarded_[variable]; }

 private:
  std::vector<bool> forwarded_;
};

}  // namespace iron::dsl
