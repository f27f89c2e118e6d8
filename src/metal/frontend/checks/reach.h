// The functions and variables that kernels use, instantiated, checked and made ready to generate.
#pragma once

#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/DenseSet.h>

#include <vector>

namespace clang {
class CallExpr;
class CXXRecordDecl;
class FunctionDecl;
class Stmt;
class ValueDecl;
class VarDecl;
}  // namespace clang

namespace iron::metal {

class Compiler;

class Reach {
 public:
  explicit Reach(Compiler& compiler) : compiler_(compiler) {}

  /// A use of something that this file only declares
  struct Import {
    const clang::ValueDecl* declaration;
    clang::SourceLocation use;
  };

  /// Follow a kernel or what another file uses, and report recursion and breaches of Metal's rules
  void add_root(clang::ValueDecl& root);

  /// Each comes after all that it uses, which is also the order to initialise variables in.
  const std::vector<clang::ValueDecl*>& definitions() const { return definitions_; }
  const std::vector<Import>& imports() const { return imports_; }

  /// Return the bindings and built-ins at program scope that are used
  const std::vector<const clang::VarDecl*>& launch_globals() const { return launch_globals_; }

 private:
  /// Where the walk is
  struct Place {
    const clang::FunctionDecl* function = nullptr;
    clang::SourceLocation last_users_code = {};
    bool is_users = false;
    bool is_folded = false;  ///< In a constant, whose calls are made while compiling
  };

  void add_function(clang::FunctionDecl& function, Place caller);
  void add_body(clang::FunctionDecl& definition, Place caller);
  void add_global(clang::VarDecl& variable, Place user);
  void add_initialiser(clang::VarDecl& variable, Place place);
  void add_destructor(const clang::CXXRecordDecl* record, Place place);
  void add_named(clang::ValueDecl& declaration, Place place);
  void add_own_uses(clang::Stmt& statement, Place place);
  void add_call(clang::CallExpr& call, Place place);
  void add_parts(clang::Stmt& statement, Place place);
  void walk(clang::Stmt*& statement, Place place);
  void walk_in_place(clang::Stmt* statement, Place place) { walk(statement, place); }

  Compiler& compiler_;
  llvm::DenseSet<const void*> seen_;
  std::vector<const clang::FunctionDecl*> calls_;
  std::vector<clang::ValueDecl*> definitions_;
  std::vector<Import> imports_;
  std::vector<const clang::VarDecl*> launch_globals_;
};

}  // namespace iron::metal
