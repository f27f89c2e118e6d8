// Which compiler and linker a build uses, and where they look for files.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/project/manifest.h"

namespace iron::cli {

/// Return text that changes when the environment would choose other tools, or steer them otherwise
std::string toolchain_settings(const Manifest& manifest);

/// Return the files that words name, alone or as in `@FILE`, `-specs=FILE` and `-Wl,-T,FILE`
std::set<Path> files_named_by(std::vector<std::string> words, const Path& folder);

/// Return the programs on the PATH that choose or make up the toolchain
std::set<Path> toolchain_programs(const Manifest& manifest);

/// What a compiler says of itself
struct CompilerSearch {
  std::set<Path> header_folders;  ///< With those that it would search if they existed
  std::set<Path> programs;        ///< Those that its driver runs
};

/// Ask a compiler, with its flags, as it runs in `folder`. `language` is as `-x` takes it.
CompilerSearch ask_compiler(std::vector<std::string> command, const char* language,
                            const Path& folder);

/// Return where a link command, run in `folder`, looks for libraries
std::set<Path> library_folders(std::vector<std::string> command, const Path& folder);

}  // namespace iron::cli
