// Following 32-bit products that wrap to the addresses that are made from them.
#pragma once

#include "metal/lower/kernel.h"

namespace iron::metal {

/// For a pointer, an i16 that is the site of a product in its index that wrapped, or else 0
using WrappedProducts = llvm::DenseMap<const llvm::Value*, llvm::Value*>;

/// Add the code that works those out, for each access whose address could have one
///
/// A mask, a modulo or a long shift ends the trail, since hashes wrap on purpose.
WrappedProducts track_wrapped_products(Kernel& kernel);

}  // namespace iron::metal
