#pragma once

#include <clang/AST/Expr.h>

#include <compare>
#include <map>
#include <set>

namespace iron::lint {

/// Finds an atomic and another access to its array whose order C++ leaves to the compiler, where a
/// helper function hides either. The tracer refuses those that are both in plain sight.
class HiddenAtomics {
 public:
  /// Whether two arguments of a call, or operands of an operator, hold such a pair
  bool are_unordered(llvm::ArrayRef<const clang::Expr*> arguments);

 private:
  // A variable, or a member of one. With no variable, it is `this`.
  struct Array {
    const clang::ValueDecl* variable = nullptr;
    const clang::ValueDecl* member = nullptr;

    auto operator<=>(const Array&) const = default;
  };
  struct Access {
    Array array;
    bool is_atomic;
    bool writes;
    bool is_hidden;

    auto operator<=>(const Access&) const = default;
  };
  using Accesses = std::set<Access>;

  static Array member_of(const clang::ValueDecl* variable, const clang::ValueDecl* member);
  static std::optional<Array> array_behind(const clang::Expr* expression);
  static std::optional<Array> callers_array(const clang::CallExpr& call,
                                            const clang::FunctionDecl* callee, const Array& inner);
  const Accesses& accesses_in(const clang::Stmt* statement);
  void add_call(const clang::CallExpr& call, Accesses& accesses);

  std::map<const clang::Stmt*, Accesses> known_;
};

}  // namespace iron::lint
