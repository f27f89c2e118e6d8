#include "lint/check.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/PreprocessorOptions.h>

#include <filesystem>

#include "lint/changed_variables.h"
#include "lint/hidden_atomics.h"
#include "lint/native_continue.h"
#include "support/text.h"

namespace iron::lint {
namespace {

using namespace clang;

bool is_library(const Decl& declaration) {
  return declaration.getASTContext().getSourceManager().isInSystemHeader(declaration.getLocation());
}

std::string place_of(const SourceManager& sources, SourceLocation location) {
  const PresumedLoc place = sources.getPresumedLoc(sources.getExpansionLoc(location));
  return formatted("{}:{}:{}", place.getFilename(), place.getLine(), place.getColumn());
}

// The user's compiler judges the code. Clang's errors only show that it may have missed some.
class ObstacleLog : public DiagnosticConsumer {
 public:
  explicit ObstacleLog(Report& report) : report_(&report) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic& diagnostic) override {
    const bool has_place = diagnostic.getLocation().isValid();
    const bool is_users =
        !has_place || !diagnostic.getSourceManager().isInSystemHeader(diagnostic.getLocation());
    if (!report_->obstacle.empty() ||
        level < (is_users ? DiagnosticsEngine::Error : DiagnosticsEngine::Fatal))
      return;
    SmallString<0> text;
    diagnostic.FormatDiagnostic(text);
    report_->obstacle = formatted(
        "{}: warning: Iron could not check all of this file's kernels, because clang says: {}",
        has_place ? place_of(diagnostic.getSourceManager(), diagnostic.getLocation()) : "iron-lint",
        text.c_str());
  }

 private:
  Report* report_;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces of clang's.
class Checker : public ASTConsumer, public ConstDynamicRecursiveASTVisitor {
 public:
  Checker(const SourceManager& sources, Report& report) : sources_(&sources), report_(&report) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool shouldSkipFunctionBody(Decl* function) override { return is_library(*function); }

  // To walk the whole unit would load all of a precompiled header.
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    llvm::append_range(declarations_, group);
    return true;
  }
  void HandleTranslationUnit(ASTContext& /*context*/) override {
    for (const Decl* declaration : std::exchange(declarations_, {})) TraverseDecl(declaration);
  }

  bool TraverseDecl(const Decl* declaration) override {
    return declaration == nullptr || is_library(*declaration) ||
           ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  // The calls in a generic lambda are only resolved in its instantiations.
  bool VisitLambdaExpr(const LambdaExpr* lambda) override {
    return VisitFunctionDecl(lambda->getCallOperator()) &&
           TraverseDecl(lambda->getDependentCallOperator());
  }

  bool VisitFunctionDecl(const FunctionDecl* function) override {
    if (function->isDependentContext() || !function->doesThisDeclarationHaveABody() ||
        function->getBody() == nullptr)
      return true;
    for (const auto& [change, read, block] : find_changed_variables(*function->getBody())) {
      refuse(
          change->getLocation(),
          formatted(
              "the traced block at {} changes the ordinary C++ variable `{}`, which {} then reads. That change happens once, while tracing, whatever the device does: make the variable a Value",
              place_of(*sources_, block), change->getDecl()->getNameAsString(),
              place_of(*sources_, read->getLocation())));
    }
    return true;
  }

  bool VisitForStmt(const ForStmt* loop) override {
    if (const ContinueStmt* jump = captured_continue(*loop)) {
      refuse(
          jump->getBeginLoc(),
          formatted(
              "a native `continue` cannot leave the IRON_IF at {}, which the device decides: write IRON_CONTINUE in a range(...) loop, or put the rest of the round in IRON_ELSE",
              place_of(*sources_, loop->getBeginLoc())));
    }
    return true;
  }

  bool VisitCallExpr(const CallExpr* call) override {
    const auto* operation = dyn_cast<CXXOperatorCallExpr>(call);
    if (operation == nullptr || !operation->isAssignmentOp())
      check_order(*call, {call->getArgs(), call->getNumArgs()});
    return true;
  }

  bool VisitCXXConstructExpr(const CXXConstructExpr* call) override {
    if (!call->isListInitialization()) check_order(*call, {call->getArgs(), call->getNumArgs()});
    return true;
  }

 private:
  void check_order(const Expr& call, llvm::ArrayRef<const Expr*> arguments) {
    if (arguments.size() < 2 || !atomics_.are_unordered(arguments)) return;
    refuse(
        call.getExprLoc(),
        "with the functions that it calls, this statement accesses one array twice, once atomically, and C++ does not say which comes first: give each call a statement of its own");
  }

  void refuse(SourceLocation location, std::string_view reason) {
    std::string error = formatted("{}: error: iron: {}", place_of(*sources_, location), reason);
    // Each instantiation of a kernel has it again.
    if (!llvm::is_contained(report_->errors, error)) report_->errors.push_back(std::move(error));
  }

  const SourceManager* sources_;
  Report* report_;
  std::vector<const Decl*> declarations_;
  HiddenAtomics atomics_;
};

class Checking : public ASTFrontendAction {
 public:
  explicit Checking(Report& report) : report_(&report) {}

 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef /*file*/) override {
    return std::make_unique<Checker>(compiler.getSourceManager(), *report_);
  }

 private:
  Report* report_;
};

// Keeps only the declarations of libraries, as `Checker` does.
class Precompiling : public GeneratePCHAction {
  class Skipper : public MultiplexConsumer {
   public:
    using MultiplexConsumer::MultiplexConsumer;
    bool shouldSkipFunctionBody(Decl* function) override { return is_library(*function); }
  };

 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef file) override {
    std::unique_ptr<ASTConsumer> writer = GeneratePCHAction::CreateASTConsumer(compiler, file);
    return writer ? std::make_unique<Skipper>(std::move(writer)) : nullptr;
  }
};

}  // namespace

Report check(const std::vector<std::string>& command) {
  std::vector<const char*> words;
  for (const std::string& word : command) words.push_back(word.c_str());
  std::shared_ptr<CompilerInvocation> invocation = createInvocation(words);
  if (!invocation) return {{}, "iron-lint: warning: clang cannot take this file's flags"};

  Report report;
  ObstacleLog log(report);
  CompilerInstance compiler(std::move(invocation));
  FrontendOptions& frontend = compiler.getFrontendOpts();
  frontend.SkipFunctionBodies = true;               // Those that the consumer chooses.
  compiler.getDiagnosticOpts().ShowCarets = false;  // This also drops the count of errors.
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics(&log, /*ShouldOwnClient=*/false);

  // Where CMake precompiles a header for the compiler, so does this, in the same step.
  PreprocessorOptions& preprocessor = compiler.getPreprocessorOpts();
  const auto header = llvm::find_if(
      preprocessor.Includes, [](StringRef path) { return path.ends_with("/cmake_pch.hxx"); });
  const std::string precompiled = header == preprocessor.Includes.end() ? "" : *header + ".lint";
  if (!precompiled.empty() && frontend.Inputs.front().getFile() == *header + ".cxx") {
    std::filesystem::remove(precompiled);
    frontend.OutputFile = precompiled;
    preprocessor.Includes = {*header};
    Precompiling precompiling;
    compiler.ExecuteAction(precompiling);
    return {};
  }
  if (std::filesystem::exists(precompiled)) {
    preprocessor.Includes.erase(header);
    preprocessor.ImplicitPCHInclude = precompiled;
    preprocessor.DisablePCHOrModuleValidation = DisableValidationForModuleKind::PCH;
  }
  Checking checking(report);
  compiler.ExecuteAction(checking);
  return report;
}

}  // namespace iron::lint
