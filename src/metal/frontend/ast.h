// Metal's meaning, read back from clang's tree.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metal/frontend/spaces.h"

namespace iron::metal {

/// An attribute, as dialect.h rewrote it
struct Attribute {
  std::string_view name;
  std::vector<const clang::Expr*> arguments;
  clang::SourceLocation location;
};

std::vector<Attribute> attributes_of(const clang::Decl& declaration);

/// Return the last attribute of this name, since an instantiation's own follow its template's
std::optional<Attribute> find_attribute(const clang::Decl& declaration, std::string_view name);

/// Return an attribute's argument, or report that it is no integer from 0 to `most`
std::optional<unsigned> integer_argument(const clang::Decl& declaration, const Attribute& attribute,
                                         unsigned most, std::size_t place = 0);

/// Whether it, or the template that it comes from, is marked as a kernel
bool is_kernel(const clang::FunctionDecl& function);

/// Whether a variable at program scope is a binding or a built-in
bool is_given_by_launch(const clang::VarDecl& variable);

/// Return the address space of an object of this type
Space space_of(clang::QualType type);

bool is_in_library(const clang::Decl& declaration);

/// Return the name of a class or class template of the standard library, or else ""
std::string_view library_class_name(clang::QualType type);

/// Return the arguments that a class template was given
llvm::ArrayRef<clang::TemplateArgument> template_arguments(clang::QualType type);

std::string metal_spelling(const clang::ASTContext& ast, clang::QualType type);

void refuse(const clang::ASTContext& ast, clang::SourceLocation location,
            const std::string& message);
void refuse(const clang::Decl& declaration, const std::string& message);

}  // namespace iron::metal
