#include "metal/frontend/compiler.h"

#include <clang/AST/GlobalDecl.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/CodeGenABITypes.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/Sema.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "metal/frontend/checks/alignment.h"
#include "metal/frontend/checks/source_checks.h"
#include "metal/frontend/inputs.h"
#include "metal/frontend/options.h"
#include "metal/frontend/repairs.h"
#include "support/errors.h"

namespace iron::metal {
namespace {

clang::GlobalDecl as_global(const clang::ValueDecl& declaration) {
  if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration)) return variable;
  return llvm::cast<clang::FunctionDecl>(&declaration);
}

/// Have clang find `initializer_list` in `metal`, which leaves the name `std` to the program
void use_metal_as_std(clang::Sema& sema) {
  if (sema.getStdNamespace() != nullptr) return;
  const clang::IdentifierInfo& name = sema.Context.Idents.get("metal");
  sema.StdNamespace =
      sema.Context.getTranslationUnitDecl()->lookup(&name).find_first<clang::NamespaceDecl>();
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> file_system_of(const abi::MetalRequest& request) {
  const auto given = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto all =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  all->pushOverlay(given);
  for (const auto& [path, text] : request.files)
    given->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(text, path));
  return all;
}

}  // namespace

Compiler::Compiler(const abi::MetalRequest& request, const std::string& source, Repairs& repairs,
                   Inputs& inputs)
    : request_(request),
      repairs_(repairs),
      log_(repairs),
      clang_(std::make_unique<clang::CompilerInstance>()) {
  configure(request, source);
  clang::Preprocessor& preprocessor = clang_->getPreprocessor();
  inputs.watch(preprocessor, search_paths(request));
  check_source(preprocessor);  // Added last, it is called first.

  // The parser comes first, since it brings the handlers of pragmas.
  parser_ = std::make_unique<clang::Parser>(preprocessor, clang_->getSema(), false);
  tokens_ = std::make_unique<Tokens>(preprocessor);
  if (clang_->getDiagnostics().hasFatalErrorOccurred()) return;
  repairs.apply(*tokens_);
  dialect_ = rewrite_dialect(*tokens_, abi::language_version(request.standard));
  stream_ = tokens_->edited();
  preprocessor.EnterTokenStream(stream_, /*DisableMacroExpansion=*/true, /*IsReinject=*/false);

  parser_->Initialize();
  clang_->getSema().ActOnStartOfTranslationUnit();
  // Parsing the end of the file would instantiate all that any kernel uses.
  while (parser_->getCurToken().isNot(clang::tok::eof) && !log_.is_full()) {
    parser_->ParseTopLevelDecl();
    use_metal_as_std(clang_->getSema());
  }
}

Compiler::~Compiler() = default;

void Compiler::configure(const abi::MetalRequest& request, const std::string& source) {
  clang_->createVirtualFileSystem(file_system_of(request));
  clang_->createDiagnostics(&log_, /*ShouldOwnClient=*/false);
  const std::vector<std::string> arguments = clang_arguments(request);
  std::vector<const char*> pointers;
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());
  if (!clang::CompilerInvocation::CreateFromArgs(clang_->getInvocation(), pointers,
                                                 clang_->getDiagnostics()))
    throw internal_error("clang refused its arguments: {}", errors());
  clang_->createDiagnostics(&log_, /*ShouldOwnClient=*/false);  // Now with the warning options

  clang_->getCodeGenOpts().MainFileName = request.path;
  clang_->getPreprocessorOpts().addRemappedFile(
      request.path, llvm::MemoryBuffer::getMemBufferCopy(source, request.path).release());
  if (!clang_->createTarget()) throw internal_error("clang has no nvptx64 target: {}", errors());
  clang_->createFileManager();
  clang_->createSourceManager();
  clang_->createPreprocessor(clang::TU_Complete);
  if (!clang_->InitializeSourceManager({request.path, clang::Language::CXX}))
    throw usage_error("{}", errors());
  clang::Preprocessor& preprocessor = clang_->getPreprocessor();
  preprocessor.setPredefines(preprocessor.getPredefines() + preamble(request));
  preprocessor.getBuiltinInfo().initializeBuiltins(preprocessor.getIdentifierTable(),
                                                   clang_->getLangOpts());
  clang_->createASTContext();
  clang_->setASTConsumer(std::make_unique<clang::ASTConsumer>());
  clang_->createSema(clang::TU_Complete, nullptr);
}

clang::ASTContext& Compiler::ast() const { return clang_->getASTContext(); }

bool Compiler::includes_library() const {
  return llvm::any_of(clang_->getPreprocessor().getIncludedFiles(),
                      [](const clang::FileEntry* file) {
                        const llvm::StringRef path = file->tryGetRealPathName();
                        return path.contains("/metal_") || path.ends_with("/simd.h");
                      });
}

void Compiler::instantiate(clang::FunctionDecl& function) {
  if (function.hasBody()) return;
  // This defines a defaulted member that members.h chose, and that clang therefore never saw used.
  if (function.isDefaulted())
    clang_->getSema().MarkFunctionReferenced(function.getLocation(), &function);
  if (function.getTemplateSpecializationKind() == clang::TSK_ExplicitInstantiationDeclaration)
    function.setTemplateSpecializationKind(clang::TSK_ExplicitInstantiationDefinition);
  if (!function.isTemplateInstantiation()) return;
  const clang::SourceLocation point = function.getPointOfInstantiation();
  clang_->getSema().InstantiateFunctionDefinition(point.isValid() ? point : function.getLocation(),
                                                  &function, /*Recursive=*/true);
}

void Compiler::instantiate(clang::VarDecl& variable) {
  if (variable.getDefinition() != nullptr ||
      !clang::isTemplateInstantiation(variable.getTemplateSpecializationKind()))
    return;
  clang_->getSema().InstantiateVariableDefinition(variable.getLocation(), &variable,
                                                  /*Recursive=*/true);
}

void Compiler::complete(clang::QualType type, clang::SourceLocation location) {
  clang_->getSema().isCompleteType(location, type);
}

clang::FunctionDecl* Compiler::specialise(clang::FunctionTemplateDecl& pattern,
                                          const clang::TemplateArgumentList& arguments) {
  const clang::TemplateParameterList& parameters = *pattern.getTemplateParameters();
  const auto fits = [](const clang::NamedDecl* parameter, const clang::TemplateArgument& argument) {
    if (parameter->isParameterPack()) return argument.getKind() == clang::TemplateArgument::Pack;
    return llvm::isa<clang::TemplateTypeParmDecl>(parameter) ==
           (argument.getKind() == clang::TemplateArgument::Type);
  };
  if (!std::ranges::equal(parameters, arguments.asArray(), fits)) return nullptr;
  return clang_->getSema().InstantiateFunctionDeclaration(&pattern, &arguments,
                                                          pattern.getLocation());
}

void Compiler::finish() { clang_->getSema().PerformPendingInstantiations(); }

std::unique_ptr<llvm::Module> Compiler::generate(const std::vector<clang::ValueDecl*>& definitions,
                                                 const std::vector<const clang::ValueDecl*>& roots,
                                                 llvm::LLVMContext& context) {
  generator_ = clang::CreateLLVMCodeGen(*clang_, "kernel", context);
  generator_->Initialize(ast());
  for (clang::ValueDecl* definition : definitions)
    generator_->HandleTopLevelDecl(clang::DeclGroupRef(definition));
  for (const clang::ValueDecl* root : roots)
    generator_->GetAddrOfGlobal(as_global(*root), /*isForDefinition=*/false);
  VectorAlignments alignments;
  for (const clang::QualType vector : vector_types(ast()))
    alignments[clang::CodeGen::convertTypeForMemory(generator_->CGM(), vector)] =
        static_cast<unsigned>(ast().getTypeAlignInChars(vector).getQuantity());
  generator_->HandleTranslationUnit(ast());
  std::unique_ptr<llvm::Module> module = generator_->ReleaseModule();
  if (module && checks_language(request_)) mark_components(*module, alignments);
  return module;
}

std::string Compiler::symbol(const clang::ValueDecl& declaration) const {
  return clang::ASTNameGenerator(ast()).getName(&declaration);
}

unsigned Compiler::error_count() const { return clang_->getDiagnostics().getNumErrors(); }

bool Compiler::awaits_repair() const { return repairs_.has_unapplied(); }

std::string Compiler::errors() const {
  return log_.text(clang_->getLangOpts(), clang_->getDiagnosticOpts());
}

}  // namespace iron::metal
