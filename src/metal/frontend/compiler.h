// One run of clang over a Metal file. Only compiler.cpp includes the parser and Sema, which are
// slow to compile.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "abi/metal.h"
#include "metal/frontend/diagnostics.h"
#include "metal/frontend/dialect/dialect.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace clang {
class ASTContext;
class CodeGenerator;
class CompilerInstance;
class FunctionDecl;
class FunctionTemplateDecl;
class Parser;
class QualType;
class TemplateArgumentList;
class ValueDecl;
class VarDecl;
}  // namespace clang

namespace iron::metal {

class Inputs;

class Compiler {
 public:
  /// Parse the source. No kernel template is instantiated yet.
  Compiler(const abi::MetalRequest& request, const std::string& source, Repairs& repairs,
           Inputs& inputs);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  clang::ASTContext& ast() const;
  const abi::MetalRequest& request() const { return request_; }
  const Tokens& tokens() const { return *tokens_; }
  const Dialect& dialect() const { return dialect_; }

  /// Whether the source includes any of Metal's headers
  bool includes_library() const;

  /// Instantiate the definition, if it comes from a template and is still missing
  void instantiate(clang::FunctionDecl& function);
  void instantiate(clang::VarDecl& variable);

  /// Instantiate the class template that a type names, if nothing has needed its members yet
  void complete(clang::QualType type, clang::SourceLocation location);

  /// Declare a specialisation, or return null if the arguments do not fit
  clang::FunctionDecl* specialise(clang::FunctionTemplateDecl& pattern,
                                  const clang::TemplateArgumentList& arguments);

  /// Instantiate all else that the file uses, for the sake of its errors
  void finish();

  /// Generate these definitions, as far as the roots among them need them
  std::unique_ptr<llvm::Module> generate(const std::vector<clang::ValueDecl*>& definitions,
                                         const std::vector<const clang::ValueDecl*>& roots,
                                         llvm::LLVMContext& context);

  /// Return the name that a function or global has in a generated module
  std::string symbol(const clang::ValueDecl& declaration) const;

  /// Count every error, even one that a repair will mend
  unsigned error_count() const;
  bool has_failed() const { return error_count() > 0; }

  /// Whether there are too many errors to look for more
  bool has_given_up() const { return log_.is_full(); }
  /// Whether parsing again would mend some of the errors
  bool awaits_repair() const;

  std::string errors() const;

 private:
  void configure(const abi::MetalRequest& request, const std::string& source);

  abi::MetalRequest request_;
  const Repairs& repairs_;
  ErrorLog log_;
  std::unique_ptr<clang::CompilerInstance> clang_;
  std::unique_ptr<Tokens> tokens_;
  std::vector<clang::Token> stream_;
  std::unique_ptr<clang::Parser> parser_;
  std::unique_ptr<clang::CodeGenerator> generator_;
  Dialect dialect_;
};

}  // namespace iron::metal
