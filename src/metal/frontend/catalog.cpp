#include "metal/frontend/catalog.h"

#include <clang/AST/Expr.h>

#include <set>
#include <utility>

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
  if (const auto* string = llvm::dyn_cast_or_null<clang::StringLiteral>(
          host_name->arguments.empty() ? nullptr
                                       : host_name->arguments.front()->IgnoreParenImpCasts()))
    return string->getBytes().str();
  refuse(function.getASTContext(), host_name->location, "'host_name' takes a string literal");
  return function.getNameAsString();
}

/// To clang each explicit instantiation is only a declaration, which may be repeated.
void refuse_second_instantiation(const clang::FunctionDecl& function) {
  const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern(false);
  if (pattern == nullptr || find_attribute(*pattern, "host_name")) return;
  bool is_named = false;
  for (const Attribute& attribute : attributes_of(function)) {
    if (attribute.name == "host_name" && std::exchange(is_named, true))
      refuse(function.getASTContext(), attribute.location,
             formatted("'{}' is already instantiated with these arguments",
                       function.getNameAsString()));
  }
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
      else if (auto* variable = dyn_cast<clang::VarDecl>(declaration))
        add_variable(*variable);
    }
  }

  Catalog take() { return std::move(catalog_); }

 private:
  void add_function(clang::FunctionDecl& function) {
    if (function.isMain()) refuse(function, "a Metal function cannot be named 'main'");
    if (!function.isThisDeclarationADefinition() || function.isTemplated()) return;
    add_if_kernel(function);
    if (function.isExternallyVisible() && !function.isInlined())
      catalog_.exports.push_back(&function);
  }

  void add_instantiations(const clang::FunctionTemplateDecl& pattern) {
    if (!pattern.isFirstDecl()) return;
    for (clang::FunctionDecl* function : pattern.specializations()) {
      const clang::TemplateSpecializationKind kind = function->getTemplateSpecializationKind();
      if (kind == clang::TSK_ExplicitInstantiationDeclaration ||
          kind == clang::TSK_ExplicitInstantiationDefinition)
        add_if_kernel(*function);
      if (kind == clang::TSK_ExplicitInstantiationDefinition) catalog_.exports.push_back(function);
    }
  }

  void add_if_kernel(clang::FunctionDecl& function) {
    if (!is_kernel(function)) return;
    refuse_second_instantiation(function);
    std::string name = kernel_name(function);
    if (names_.insert(name).second) return catalog_.kernels.push_back({std::move(name), &function});
    const std::optional<Attribute> host_name = find_attribute(function, "host_name");
    refuse(function.getASTContext(), host_name ? host_name->location : function.getLocation(),
           formatted("there is already a kernel named '{}'", name));
  }

  void add_variable(clang::VarDecl& variable) {
    if (variable.isTemplated() || is_given_by_launch(variable)) return;
    if (const auto attribute = find_attribute(variable, "function_constant"))
      return add_constant(variable, *attribute);
    if (variable.hasInit() && variable.isExternallyVisible()) catalog_.exports.push_back(&variable);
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
    for (const Catalog::Constant& other : catalog_.constants) {
      if (other.description.index == *index)
        refuse(variable, formatted("[[function_constant({})]] is already taken by '{}'", *index,
                                   other.description.name));
    }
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
