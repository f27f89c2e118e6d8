#include "metal/frontend/inputs.h"

#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>

#include "support/files.h"
#include "support/hash.h"

namespace iron::metal {
namespace {

class Watcher : public clang::PPCallbacks {
 public:
  Watcher(Inputs& inputs, clang::SourceManager& sources, std::vector<std::string> include_paths)
      : inputs_(inputs), sources_(sources), include_paths_(std::move(include_paths)) {}

  void InclusionDirective(clang::SourceLocation hash, const clang::Token& /*directive*/,
                          llvm::StringRef name, bool is_angled, clang::CharSourceRange /*range*/,
                          clang::OptionalFileEntryRef file, llvm::StringRef /*search_path*/,
                          llvm::StringRef /*relative_path*/, const clang::Module* /*module*/,
                          bool /*is_imported*/, clang::SrcMgr::CharacteristicKind kind) override {
    HasInclude(hash, name, is_angled, file, kind);
  }

  void HasInclude(clang::SourceLocation location, llvm::StringRef name, bool is_angled,
                  clang::OptionalFileEntryRef file,
                  clang::SrcMgr::CharacteristicKind /*kind*/) override {
    add_misses(location, name.str(), is_angled);
    if (!file || !seen_.insert(*file).second) return;
    // This is the buffer that the lexer will read, whatever happens to the file meanwhile.
    if (const auto buffer = sources_.getMemoryBufferForFileOrNone(*file))
      inputs_.add(file->getName().str(), digest({buffer->getBuffer()}));
  }

 private:
  /// A file that appears earlier in the search would change the result, and for `#include_next`
  /// so would one later in it.
  void add_misses(clang::SourceLocation location, const std::string& name, bool is_angled) {
    std::vector<std::string> folders = include_paths_;
    const auto includer =
        sources_.getFileEntryRefForID(sources_.getFileID(sources_.getExpansionLoc(location)));
    if (!is_angled)
      folders.insert(folders.begin(), includer ? includer->getDir().getName().str() : ".");
    for (const std::string& folder : folders) {
      const Path candidate = Path(folder) / name;
      std::error_code ignored;
      if (!is_regular_file(candidate, ignored)) inputs_.add(candidate, "");
    }
  }

  Inputs& inputs_;
  clang::SourceManager& sources_;
  std::vector<std::string> include_paths_;
  llvm::DenseSet<clang::FileEntryRef> seen_;
};

}  // namespace

void Inputs::watch(clang::Preprocessor& preprocessor, std::vector<std::string> include_paths) {
  preprocessor.addPPCallbacks(
      std::make_unique<Watcher>(*this, preprocessor.getSourceManager(), std::move(include_paths)));
}

void Inputs::add(const std::string& path, std::string digest) {
  digests_[std::filesystem::absolute(path)] = std::move(digest);
}

std::vector<abi::MetalInput> Inputs::list() const {
  std::vector<abi::MetalInput> inputs;
  for (const auto& [path, digest] : digests_) inputs.push_back({path, digest});
  return inputs;
}

}  // namespace iron::metal
