#pragma once

#include "metal/lower/kernel.h"

namespace iron::metal {

/// The offset in the frame of each of a thread's variables
using FrameOffsets = llvm::DenseMap<const llvm::AllocaInst*, std::uint64_t>;

/// Route every access through the checker, and follow undefined values to where they matter
void instrument(Kernel& kernel, const FrameOffsets& offsets);

}  // namespace iron::metal
