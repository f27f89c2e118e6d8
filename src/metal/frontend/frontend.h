// From Metal source to LLVM IR. Only this folder sees clang.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "abi/metal.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace iron::metal {

/// One kernel and what it reaches, as clang generates it for nvptx64, with no pass run
///
/// `device`, `threadgroup` and `constant` are address spaces 1, 3 and 4. Values keep their names.
/// The user's code has line tables with columns, and the standard library has none. Lifetime
/// markers are present, and no function is recursive. Every function that is called is defined, or
/// is an LLVM intrinsic or in stdlib/iron/builtins.h. A `threadgroup` variable is a global that
/// nothing initialises. Program-scope constants that depend on function constants are set by
/// `llvm.global_ctors`.
struct Translation {
  std::unique_ptr<llvm::Module> module;
  std::string kernel_symbol;  ///< Its arguments are the reflected parameters, one for one

  /// The global of each of the reply's function constants, which the module has only if it is used
  std::vector<std::string> constant_symbols;
};

/// Compile, and fill in the reply. There is a module only if a kernel was asked for and compiled.
Translation translate(const abi::MetalRequest& request, llvm::LLVMContext& context,
                      abi::MetalReply& reply);

}  // namespace iron::metal
