// The order of a kernel's steps in its source. Lanes reconverge by it, and inlining loses it.
#pragma once

#include <optional>
#include <vector>

#include "metal/lower/kernel.h"

namespace iron::metal {

/// A call's number in its function, after those of the calls that it was inlined through
using SourcePath = std::vector<std::uint64_t>;

/// Return the kind of step that an instruction is, if it is one
std::optional<host::Step::Kind> step_kind(const llvm::Instruction& instruction);

/// Give a path to each call that may lead to a step, and a latch step to each loop that needs one
///
/// The function must have the blocks that clang gave it, and its callees must be flat.
void record_source_order(llvm::Function& function);

/// Whether a function whose order has been recorded may lead to a step
bool waits_at_steps(const llvm::Function& function);

/// Return an empty path for a call that leads to no step
SourcePath path_of(const llvm::Instruction& call);

/// Note that a call was inlined through the one with this path
void prefix_path(llvm::Instruction& call, SourcePath outer);

}  // namespace iron::metal
