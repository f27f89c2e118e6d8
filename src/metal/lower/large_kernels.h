// Much of LLVM takes time that grows with the square of a function's or a block's length. For a
// large kernel, good code would take longer to make than it saves in a typical run.
#pragma once

namespace llvm {
class Function;
}

namespace iron::metal {

inline constexpr const char* linear_passes = "function(early-cse,adce,simplifycfg),globaldce";

bool is_large(const llvm::Function& function);

void split_long_blocks(llvm::Function& function, unsigned longest);

}  // namespace iron::metal
