// Member functions that are overloaded on their object's address space. clang has only ranked them,
// as dialect/members.cpp arranged. These functions choose the one that Metal would.
#pragma once

#include "metal/frontend/spaces.h"

namespace clang {
class CallExpr;
class Expr;
class FunctionDecl;
class VarDecl;
}  // namespace clang

namespace iron::metal {

class Compiler;

/// Return the space of an object or a pointer's target, even where its C++ type has lost it
Space object_space(const clang::Expr& expression, const clang::FunctionDecl* function);

/// Return the expression to put in place of a call, which may be the call itself
clang::Expr* match_member(Compiler& compiler, clang::CallExpr& call,
                          const clang::FunctionDecl* caller);

/// Choose the constructor of a variable in `constant` memory
void match_constructor(Compiler& compiler, clang::VarDecl& variable);

}  // namespace iron::metal
