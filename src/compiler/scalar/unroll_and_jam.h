#pragma once

#include "compiler/ir/function.h"
#include "compiler/ir/uniformity.h"

namespace iron::passes {

/// Whether each thread's elements in a load or a store directly follow its neighbour's
inline bool is_consecutive(const ir::Op& access, const ir::Uniformity& uniformity) {
  return uniformity[access.index()].has_stride(static_cast<std::int64_t>(access.width()));
}

/// Interleave `factor` neighbouring threads into one: the second half of `coarsen_threads`
///
/// The function has no loop, depends on its x position only through `program_id`, and guards all
/// of its work against positions outside the grid. Each real thread starts up to `factor - 1`
/// positions early, so that its first store is aligned, and the launch needs one thread more.
ir::Function unroll_and_jam(const ir::Function& function, unsigned factor);

}  // namespace iron::passes
