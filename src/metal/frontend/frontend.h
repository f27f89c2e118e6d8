// From Metal source to LLVM IR. Only this folder sees clang.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "abi/metal.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace iron::metal {

/// Metadata on the address of a vector's component: the alignment that the vector itself needs
inline constexpr const char* vector_alignment = "iron.vector_alignment";

/// Where a reflected parameter goes: into one of the kernel's arguments, or into a global
struct Destination {
  unsigned argument = 0;
  std::string global = {};  ///< Its symbol, for one at program scope
  std::size_t offset = 0;
};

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
  std::string kernel_symbol;
  std::vector<Destination> destinations;  ///< One for each reflected parameter

  /// The global of each of the reply's function constants, which the module has only if it is used
  std::vector<std::string> constant_symbols;

  std::set<std::string> lines_that_honour_nan;  ///< "FILE:LINE", whatever the maths mode
};

/// Compile, and fill in the reply. There is a module only if a kernel was asked for and compiled.
Translation translate(const abi::MetalRequest& request, llvm::LLVMContext& context,
                      abi::MetalReply& reply);

}  // namespace iron::metal
