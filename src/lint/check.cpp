#include "lint/check.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>

#include "lint/hidden_atomics.h"
#include "lint/native_continue.h"
#include "support/text.h"

namespace iron::lint {
namespace {

using namespace clang;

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

// Preprocessing takes a fraction of the time of parsing, and rules out most files.
class Screening : public PreprocessorFrontendAction {
 public:
  bool is_worth_parsing() const { return has_atomic_ || (has_branch_ && has_continue_); }

 private:
  void ExecuteAction() override {
    Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    Token token{};
    for (preprocessor.Lex(token); token.isNot(tok::eof); preprocessor.Lex(token)) {
      const StringRef name = token.is(tok::identifier) ? token.getIdentifierInfo()->getName() : "";
      bool* seen = name.starts_with("atomic_")  ? &has_atomic_
                   : name == "IfScope"          ? &has_branch_
                   : token.is(tok::kw_continue) ? &has_continue_
                                                : nullptr;
      if (seen != nullptr && !preprocessor.getSourceManager().isInSystemHeader(token.getLocation()))
        *seen = true;
    }
  }

  bool has_atomic_ = false;
  bool has_branch_ = false;
  bool has_continue_ = false;
};

class Checker : public ASTConsumer, public ConstDynamicRecursiveASTVisitor {
 public:
  Checker(const SourceManager& sources, Report& report) : sources_(&sources), report_(&report) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool shouldSkipFunctionBody(Decl* function) override { return is_library(*function); }
  void HandleTranslationUnit(ASTContext& context) override { TraverseAST(context); }

  bool TraverseDecl(const Decl* declaration) override {
    return declaration == nullptr || is_library(*declaration) ||
           ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  // The calls in a generic lambda are only resolved in its instantiations.
  bool VisitLambdaExpr(const LambdaExpr* lambda) override {
    return TraverseDecl(lambda->getDependentCallOperator());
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
  bool is_library(const Decl& declaration) const {
    return sources_->isInSystemHeader(declaration.getLocation());
  }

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
  HiddenAtomics atomics_;
};

class Checking : public ASTFrontendAction {
 public:
  explicit Checking(Report& report) : report_(&report) {}

 private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef /*file*/) override {
    return std::make_unique<Checker>(compiler.getSourceManager(), *report_);
  }

  Report* report_;
};

void run(const CompilerInvocation& invocation, FrontendAction& action, DiagnosticConsumer& log) {
  CompilerInstance compiler(std::make_shared<CompilerInvocation>(invocation));
  compiler.getFrontendOpts().SkipFunctionBodies = true;  // Those that the consumer chooses.
  compiler.getDiagnosticOpts().ShowCarets = false;       // This also drops the count of errors.
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics(&log, /*ShouldOwnClient=*/false);
  compiler.ExecuteAction(action);
}

}  // namespace

Report check(const std::vector<std::string>& command) {
  std::vector<const char*> words;
  for (const std::string& word : command) words.push_back(word.c_str());
  const std::unique_ptr<CompilerInvocation> invocation = createInvocation(words);
  if (!invocation) return {{}, "iron-lint: warning: clang cannot take this file's flags"};

  Report report;
  ObstacleLog log(report);
  Screening screening;
  run(*invocation, screening, log);
  Checking checking(report);
  if (screening.is_worth_parsing()) run(*invocation, checking, log);
  return report;
}

}  // namespace iron::lint
