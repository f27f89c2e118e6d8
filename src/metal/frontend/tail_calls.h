// The lowering inlines every call, so the only recursion that can run is the kind that is a loop.
#pragma once

namespace clang {
class CallExpr;
class FunctionDecl;
}  // namespace clang

namespace llvm {
class Module;
}

namespace iron::metal {

/// Whether this is a call of the function itself that ends it, and needs none of its locals
bool is_tail_recursion(const clang::CallExpr& call, const clang::FunctionDecl& function);

/// Make each function that calls itself jump to its start instead. Every such call must have passed
/// `is_tail_recursion`.
void loop_tail_recursion(llvm::Module& module);

}  // namespace iron::metal
