#include "metal/frontend/checks/source_checks.h"

#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>
#include <unistd.h>

#include <utility>

#include "abi/source_limits.h"
#include "support/descriptor.h"
#include "support/text.h"

namespace iron::metal {
namespace {

constexpr std::size_t max_expansions = 2'000'000;

class Checker : public clang::PPCallbacks {
 public:
  void InclusionDirective(clang::SourceLocation /*hash*/, const clang::Token& /*directive*/,
                          llvm::StringRef /*name*/, bool /*is_angled*/,
                          clang::CharSourceRange /*range*/, clang::OptionalFileEntryRef file,
                          llvm::StringRef /*search_path*/, llvm::StringRef /*relative_path*/,
                          const clang::Module* /*module*/, bool /*is_imported*/,
                          clang::SrcMgr::CharacteristicKind /*kind*/) override {
    if (file && std::cmp_greater(file->getSize(), abi::max_source_mib << 20))
      give_up(formatted("{} is larger than the limit of {} MiB", file->getName().str(),
                        abi::max_source_mib));
  }

  void MacroExpands(const clang::Token& /*name*/, const clang::MacroDefinition& /*definition*/,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    if (++expansions_ > max_expansions)
      give_up(formatted("it expands more than the limit of {} macros", max_expansions));
  }

 private:
  std::size_t expansions_ = 0;
};

}  // namespace

void give_up(std::string_view reason) {
  write_all(STDERR_FILENO, reason);
  ::_exit(abi::past_limit_status);
}

void check_source(clang::Preprocessor& preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<Checker>());
}

}  // namespace iron::metal
