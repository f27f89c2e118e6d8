#include "lint/clang_command.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>

#include "support/errors.h"
#include "support/process.h"

namespace iron::lint {
namespace {

using llvm::StringRef;
using Words = std::vector<std::string>;

Words with_response_files(const Words& command) {
  llvm::BumpPtrAllocator storage;
  llvm::SmallVector<const char*> words;
  for (const std::string& word : command) words.push_back(word.c_str());
  llvm::cl::ExpansionContext expansion(storage, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = expansion.expandResponseFiles(words))
    throw usage_error("{}", llvm::toString(std::move(error)));
  return {words.begin(), words.end()};
}

bool is_flag(StringRef word) { return word.starts_with("-"); }

// The compiler lists them, each after a space, between these two lines.
Words system_folders(const Words& command) {
  Words query(command.begin(), llvm::find_if(command, is_flag));
  llvm::copy_if(command, std::back_inserter(query), [](StringRef word) {
    return word.starts_with("-stdlib=") || word.starts_with("--sysroot=");
  });
  llvm::append_values(query, "-x", "c++", "-E", "-v", "/dev/null");
  const Completed done =
      run_process({.arguments = query, .environment = {"LC_ALL=C"}, .merge_stderr = true});
  Words folders;
  const StringRef listed = StringRef(done.output)
                               .split("<...> search starts here:")
                               .second.split("End of search list.")
                               .first;
  for (const StringRef line : llvm::split(listed, '\n')) {
    if (line.starts_with(" ")) folders.push_back(line.trim().str());
  }
  return folders;
}

}  // namespace

Words clang_command(const Words& command) {
  Words words = with_response_files(command);
  // CMake gives clang a precompiled header as `-Xclang -include -Xclang FILE`.
  std::erase(words, "-Xclang");
  Words result{"clang++", "-fsyntax-only", "-std=gnu++20", "-nostdinc", "-w", "-ferror-limit=0"};
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const StringRef word = words[i];
    const auto starts = [&](StringRef flag) { return word.starts_with(flag); };
    constexpr std::array<StringRef, 7> with_values{"-I",      "-D",         "-U",      "-isystem",
                                                   "-iquote", "-idirafter", "-imacros"};
    if (word == "-c") {
      llvm::append_values(result, "-x", "c++", words[++i]);
    } else if (word == "-include") {
      // Past the driver, which would take the compiler's precompiled form of it.
      llvm::append_values(result, "-Xclang", words[i], "-Xclang", words[i + 1]);
    } else if (llvm::is_contained(with_values, word)) {
      llvm::append_values(result, words[i], words[i + 1]);
    } else if (llvm::any_of(with_values, starts) || starts("-std=") || starts("-march=")) {
      result.push_back(words[i]);
    }
  }
  for (const std::string& folder : system_folders(words))
    llvm::append_values(result, "-isystem", folder);
  return result;
}

}  // namespace iron::lint
