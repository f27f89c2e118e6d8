// What a Metal file offers to the host.
#pragma once

#include <string>
#include <vector>

#include "abi/metal.h"

namespace clang {
class ASTContext;
class FunctionDecl;
class ValueDecl;
class VarDecl;
}  // namespace clang

namespace iron::metal {

struct Catalog {
  struct Kernel {
    std::string name;
    clang::FunctionDecl* function = nullptr;
  };
  struct Constant {
    abi::MetalFunctionConstant description;
    const clang::VarDecl* variable = nullptr;
  };

  std::vector<Kernel> kernels;
  std::vector<Constant> constants;
  std::vector<clang::ValueDecl*> exports;  ///< The definitions that another file may use
};

Catalog make_catalog(clang::ASTContext& ast);

}  // namespace iron::metal
