#include "metal/frontend/checks/declarations.h"

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/TypeLoc.h>

#include "metal/frontend/ast.h"
#include "metal/frontend/compiler.h"
#include "support/text.h"

namespace iron::metal {
namespace {

namespace tok = clang::tok;

class Visitor : public clang::DynamicRecursiveASTVisitor {
 public:
  explicit Visitor(const Compiler& compiler)
      : compiler_(compiler), includes_library_(compiler.includes_library()) {}

  bool TraverseDecl(clang::Decl* declaration) override {
    return declaration == nullptr || is_in_library(*declaration) ||
           clang::DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitPointerTypeLoc(clang::PointerTypeLoc pointer) override {
    require_space(pointer.getPointeeLoc().getType(), pointer.getStarLoc(), "pointer");
    return true;
  }

  bool VisitLValueReferenceTypeLoc(clang::LValueReferenceTypeLoc reference) override {
    // MLX ships `const device T*& x`.
    if (const clang::QualType target = reference.getPointeeLoc().getType();
        !target->isPointerType())
      require_space(target, reference.getAmpLoc(), "reference");
    return true;
  }

  bool VisitVarDecl(clang::VarDecl* variable) override {
    const clang::QualType type = variable->getType();
    if (!variable->isFileVarDecl() || variable->isInvalidDecl() || is_given_by_launch(*variable) ||
        type->isDependentType() || type->isUndeducedType() || space_of(type) == Space::constant)
      return true;
    // A sampler is the one thing that `constexpr` is enough for.
    if (!variable->isConstexpr() || library_class_name(type) != "sampler")
      refuse(*variable, variable->isStaticDataMember()
                            ? "a static member must be in the constant address space"
                            : "a variable at program scope must be in the constant address space");
    return true;
  }

  bool VisitLambdaExpr(clang::LambdaExpr* lambda) override {
    if (abi::language_version(compiler_.request().standard) < 320)
      refuse(compiler_.ast(), lambda->getBeginLoc(), "a lambda needs Metal 3.2 or later");
    return true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr* reference) override {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(reference->getDecl());
    if (includes_library_ || function == nullptr || !is_in_library(*function) ||
        function->getIdentifier() == nullptr || function->getName().starts_with("__") ||
        function->getName() == "as_type")
      return true;
    refuse(compiler_.ast(), reference->getLocation(),
           formatted("'{}' is not declared: include <metal_stdlib>", function->getName().str()));
    return true;
  }

 private:
  void require_space(clang::QualType target, clang::SourceLocation sigil,
                     std::string_view what) const {
    // A type's name may carry a space, and `thread` leaves no trace in the tree.
    if (space_of(target) != Space::thread || target->isFunctionType() ||
        target->getContainedAutoType() != nullptr || target->isDependentType() ||
        is_thread_alias(target))
      return;
    const Tokens& tokens = compiler_.tokens();
    const std::optional<std::size_t> index = tokens.index_at(sigil);
    if (!index || !tokens.is(*index, tok::star, tok::amp) || has_written_space(tokens, *index))
      return;
    refuse(compiler_.ast(), sigil,
           formatted("a {} needs an address space: thread, device, threadgroup or constant", what));
  }

  bool is_thread_alias(clang::QualType type) const {
    const auto* alias = type->getAs<clang::TypedefType>();
    const Tokens& tokens = compiler_.tokens();
    const auto name =
        alias == nullptr ? std::nullopt : tokens.index_at(alias->getDecl()->getLocation());
    if (!name) return false;
    for (std::size_t i = tokens.statement_start(*name); !tokens.is(i, tok::semi, tok::eof); ++i)
      if (tokens.word(i) == "thread") return true;
    return false;
  }

  const Compiler& compiler_;
  bool includes_library_;
};

}  // namespace

void check_declarations(const Compiler& compiler) {
  Visitor(compiler).TraverseDecl(compiler.ast().getTranslationUnitDecl());
}

}  // namespace iron::metal
