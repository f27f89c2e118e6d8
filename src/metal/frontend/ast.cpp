#include "metal/frontend/ast.h"

#include <clang/AST/Attr.h>

#include "metal/frontend/diagnostics.h"
#include "metal/frontend/spelling.h"
#include "support/text.h"

namespace iron::metal {

std::vector<Attribute> attributes_of(const clang::Decl& declaration) {
  std::vector<Attribute> attributes;
  for (const auto* annotation : declaration.specific_attrs<clang::AnnotateAttr>()) {
    llvm::StringRef name = annotation->getAnnotation();
    if (!name.consume_front("msl.")) continue;
    attributes.push_back(
        {name, {annotation->args_begin(), annotation->args_end()}, annotation->getLocation()});
  }
  return attributes;
}

std::optional<Attribute> find_attribute(const clang::Decl& declaration, std::string_view name) {
  std::optional<Attribute> found;
  for (const Attribute& attribute : attributes_of(declaration))
    if (attribute.name == name) found = attribute;
  return found;
}

std::optional<unsigned> integer_argument(const clang::Decl& declaration, const Attribute& attribute,
                                         unsigned most, std::size_t place) {
  const clang::ASTContext& ast = declaration.getASTContext();
  clang::Expr::EvalResult result;
  if (place < attribute.arguments.size() && !attribute.arguments[place]->isValueDependent() &&
      attribute.arguments[place]->EvaluateAsInt(result, ast) && result.Val.getInt() >= 0 &&
      result.Val.getInt() <= most)
    return static_cast<unsigned>(result.Val.getInt().getZExtValue());
  refuse(ast, attribute.location,
         formatted("'{}' takes an integer from 0 to {}", attribute.name, most));
  return std::nullopt;
}

bool is_kernel(const clang::FunctionDecl& function) {
  const clang::FunctionTemplateDecl* pattern = function.getPrimaryTemplate();
  return find_attribute(function, "kernel") ||
         (pattern != nullptr && find_attribute(*pattern->getTemplatedDecl(), "kernel"));
}

bool is_given_by_launch(const clang::VarDecl& variable) {
  return variable.hasExternalStorage() && !attributes_of(variable).empty() &&
         !find_attribute(variable, "function_constant");
}

Space space_of(clang::QualType type) {
  const clang::LangAS space = type.getAddressSpace();
  return clang::isTargetAddressSpace(space) ? static_cast<Space>(clang::toTargetAddressSpace(space))
                                            : Space::thread;
}

bool is_in_library(const clang::Decl& declaration) {
  return is_in_library(declaration.getASTContext().getSourceManager(), declaration.getLocation());
}

std::string_view library_class_name(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !is_in_library(*record)) return {};
  return record->getName();
}

llvm::ArrayRef<clang::TemplateArgument> template_arguments(clang::QualType type) {
  const auto* specialisation =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (specialisation == nullptr) return {};
  return specialisation->getTemplateArgs().asArray();
}

std::string metal_spelling(const clang::ASTContext& ast, clang::QualType type) {
  return with_metal_spellings(type.getCanonicalType().getAsString(ast.getPrintingPolicy()));
}

void refuse(const clang::ASTContext& ast, clang::SourceLocation location,
            const std::string& message) {
  report_error(ast.getDiagnostics(), location, message);
}

void refuse(const clang::Decl& declaration, const std::string& message) {
  refuse(declaration.getASTContext(), declaration.getLocation(), message);
}

}  // namespace iron::metal
