#include "metal/frontend/checks/source_checks.h"

#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/JSON.h>
#include <unistd.h>

#include "abi/source_limits.h"
#include "metal/frontend/diagnostics.h"
#include "support/descriptor.h"
#include "support/text.h"

namespace iron::metal {
namespace {

constexpr std::size_t max_expansions = 2'000'000;

// In Shift JIS, GBK and Big5 a character can end in the byte of a backslash. At the end of a line,
// that makes the next line part of the comment.
bool swallows_code(llvm::StringRef comment) {
  if (!comment.starts_with("//")) return false;
  for (auto rest = comment.split('\n'); !rest.second.empty(); rest = rest.second.split('\n')) {
    const llvm::StringRef line = rest.first.rtrim().drop_back();
    const llvm::StringRef next = rest.second.split('\n').first.trim();
    const bool is_joined_by_chance =
        !line.empty() && !llvm::isASCII(line.back()) && !llvm::json::isUTF8(line);
    if (is_joined_by_chance && !next.empty() && !next.starts_with("//")) return true;
  }
  return false;
}

// NOLINTNEXTLINE(misc-multiple-inheritance): both are interfaces.
class Checker : public clang::PPCallbacks, public clang::CommentHandler {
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

  bool HandleComment(clang::Preprocessor& preprocessor, clang::SourceRange range) override {
    const clang::SourceManager& sources = preprocessor.getSourceManager();
    const char* first = sources.getCharacterData(range.getBegin());
    if (swallows_code(
            {first, static_cast<std::size_t>(sources.getCharacterData(range.getEnd()) - first)})) {
      report_error(preprocessor.getDiagnostics(), range.getBegin(),
                   "this comment is not in UTF-8, and its last byte reads as a backslash, which "
                   "hides the next line: save the file as UTF-8");
    }
    return false;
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
  auto checker = std::make_unique<Checker>();
  preprocessor.addCommentHandler(checker.get());
  preprocessor.addPPCallbacks(std::move(checker));
}

}  // namespace iron::metal
