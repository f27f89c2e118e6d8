#pragma once

#include <unordered_map>
#include <vector>

#include "compiler/ir/function.h"

namespace iron::emit {

/// Which values NVIDIA's compilers might compute once, ahead of the loop that uses them
class LoopInvariance {
 public:
  explicit LoopInvariance(const ir::Function& function);

  /// Whether `wgmma` is in a loop, and `operand` may be the same in every round of it
  bool may_be_invariant(ir::ValueId operand, const ir::Op& wgmma) const {
    return varies_at_[operand] < depths_.at(&wgmma);
  }

 private:
  unsigned deepest_input(const ir::Op& op, std::size_t result) const;
  void visit(const ir::Function& function, const ir::Block& block, unsigned depth);

  std::vector<unsigned> varies_at_;  // The depth of the innermost loop that changes each value
  std::unordered_map<const ir::Op*, unsigned> depths_;
};

}  // namespace iron::emit
