#include "metal/frontend/catalog.h"

#include <clang/AST/Expr.h>

#include <set>

#include "metal/frontend/ast.h"
#include "metal/frontend/layout.h"
#include "support/text.h"

namespace iron::metal {
namespace {

using llvm::dyn_cast;

constexpr unsigned last_constant_index = 65535;

std::string kernel_name(const clang::FunctionDecl& function) {
  const std::optional<Attribute> host_name = find_attribute(function, "host_name");
  if (!host_name) {
    std::string name;
    llvm::raw_string_ostream stream(name);
    function.getNameForDiagnostic(stream, function.getASTContext().getPrintingPolicy(), true);
    return name;
  }
  const clang::Expr* argument = host_name->argument;
  if (const auto* string = llvm::dyn_cast_or_null<clang::StringLiteral>(
          argument == nullptr ? nullptr : argument->IgnoreParenImpCasts()))
    return string->getBytes().str();
  refuse(function.getASTContext(), host_name->location, "'host_name' takes a string literal");
  return function.getNameAsString();
}

class Cataloguer {
 public:
  void add_members(const clang::DeclContext& context) {
    for (clang::Decl* declaration : context.decls()) {
      if (declaration->isInvalidDecl() || is_in_library(*declaration)) continue;
      if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration))
        add_members(*llvm::cast<clang::DeclContext>(declaration));
      else if (auto* function = dyn_cast<clang::FunctionDecl>(declaration))
        add_function(*function);
      else if (const auto* pattern = dyn_cast<clang::FunctionTemplateDecl>(declaration))
        add_instantiations(*pattern);
      else if (const auto* variable = dyn_cast<clang::VarDecl>(declaration))
        add_variable(*variable);
    }
  }

  Catalog take() { return std::move(catalog_); }

 private:
  void add_function(clang::FunctionDecl& function) {
    if (function.isThisDeclarationADefinition() && !function.isTemplated()) add_if_kernel(function);
  }

  void add_instantiations(const clang::FunctionTemplateDecl& pattern) {
    if (!pattern.isFirstDecl()) return;
    for (clang::FunctionDecl* function : pattern.specializations()) {
      const clang::TemplateSpecializationKind kind = function->getTemplateSpecializationKind();
      if (kind == clang::TSK_ExplicitInstantiationDeclaration ||
          kind == clang::TSK_ExplicitInstantiationDefinition)
        add_if_kernel(*function);
    }
  }

  void add_if_kernel(clang::FunctionDecl& function) {
    const clang::FunctionTemplateDecl* pattern = function.getPrimaryTemplate();
    if (!find_attribute(function, "kernel") &&
        (pattern == nullptr || !find_attribute(*pattern->getTemplatedDecl(), "kernel")))
      return;
    std::string name = kernel_name(function);
    if (names_.insert(name).second) return catalog_.kernels.push_back({std::move(name), &function});
    const std::optional<Attribute> host_name = find_attribute(function, "host_name");
    refuse(function.getASTContext(), host_name ? host_name->location : function.getLocation(),
           formatted("there is already a kernel named '{}'", name));
  }

  void add_variable(const clang::VarDecl& variable) {
    if (variable.isTemplated()) return;
    const std::vector<Attribute> attributes = attributes_of(variable);
    if (attributes.empty()) {
      if (!variable.getType().isConstant(variable.getASTContext()) ||
          space_of(variable.getType()) == Space::threadgroup)
        refuse(variable, "a variable at program scope must be in the constant address space");
    } else if (attributes.front().name == "function_constant") {
      add_constant(variable, attributes.front());
    } else {
      refuse(variable, formatted("Iron does not support [[{}]] on a variable at program scope; "
                                 "make it a parameter of the kernel",
                                 attributes.front().name));
    }
  }

  void add_constant(const clang::VarDecl& variable, const Attribute& attribute) {
    const std::optional<Numbers> numbers = as_numbers(variable.getType());
    if (!numbers || space_of(variable.getType()) != Space::constant)
      return refuse(variable,
                    "a function constant must be a scalar or vector in the constant address space");
    if (variable.hasInit()) return refuse(variable, "a function constant cannot be initialised");
    const std::optional<unsigned> index =
        integer_argument(variable, attribute, last_constant_index);
    if (!index || !variable.isFirstDecl()) return;
    catalog_.constants.push_back(
        {{variable.getNameAsString(), *index, numbers->dtype, numbers->components}, &variable});
  }

  Catalog catalog_;
  std::set<std::string> names_;
};

}  // namespace

Catalog make_catalog(clang::ASTContext& ast) {
  Cataloguer cataloguer;
  cataloguer.add_members(*ast.getTranslationUnitDecl());
  return cataloguer.take();
}

}  // namespace iron::metal
