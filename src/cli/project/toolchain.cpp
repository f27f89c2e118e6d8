#include "cli/project/toolchain.h"

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>

#include "support/process.h"
#include "support/text.h"

namespace iron::cli {
namespace {

// Read by CMake, by GCC or clang, or by the wrappers of macOS and Nix.
constexpr std::array steering_variables{"CC",
                                        "CCC_OVERRIDE_OPTIONS",
                                        "CFLAGS",
                                        "CMAKE_BUILD_TYPE",
                                        "CMAKE_CXX_COMPILER_LAUNCHER",
                                        "CMAKE_CXX_LINKER_LAUNCHER",
                                        "CMAKE_C_COMPILER_LAUNCHER",
                                        "CMAKE_OSX_ARCHITECTURES",
                                        "CMAKE_TOOLCHAIN_FILE",
                                        "COMPILER_PATH",
                                        "CPATH",
                                        "CPLUS_INCLUDE_PATH",
                                        "CXX",
                                        "CXXFLAGS",
                                        "C_INCLUDE_PATH",
                                        "DEVELOPER_DIR",
                                        "GCC_EXEC_PREFIX",
                                        "LDFLAGS",
                                        "LD_RUN_PATH",
                                        "LIBRARY_PATH",
                                        "MACOSX_DEPLOYMENT_TARGET",
                                        "NIX_CFLAGS_COMPILE",
                                        "NIX_LDFLAGS",
                                        "SDKROOT",
                                        "SOURCE_DATE_EPOCH"};

std::vector<std::string> parts_of(const std::string& word) {
  return split(replace_all(replace_all(word, "=", ","), "@", ","), ',');
}

std::vector<std::string> words_in(const std::string& response_file) {
  std::istringstream text(response_file);
  std::vector<std::string> words;
  for (std::string word;
       text >> std::ws && text >> std::quoted(word, text.peek() == '\'' ? '\'' : '"');)
    words.push_back(word);
  return words;
}

// Tools translate what they say.
std::vector<std::string> lines_from(std::vector<std::string> command, const Path& folder) {
  const Completed done = run_process({.arguments = std::move(command),
                                      .environment = {"LC_ALL=C"},
                                      .directory = folder,
                                      .merge_stderr = true});
  return split(done.output, '\n');
}

std::string_view first_word(std::string_view line) {
  return line.starts_with('"') ? line.substr(1, line.find('"', 1) - 1)
                               : line.substr(0, line.find(' '));
}

}  // namespace

std::set<Path> toolchain_programs(const Manifest& manifest) {
  std::vector<std::string> names{"as", "ld"};
  for (const auto& [variable, usual] : {std::pair{"CXX", "c++"}, {"CC", "cc"}}) {
    const std::string chosen = environment(variable);
    for (const std::string& word : split(chosen.empty() ? usual : chosen, ' '))
      names.push_back(word);
  }
  for (const std::string& argument : manifest.cmake_args)
    names.push_back(argument.substr(argument.find('=') + 1));
  std::set<Path> programs;
  for (const std::string& name : names) {
    if (const Path found = find_program(name); !found.empty())
      programs.insert(std::filesystem::canonical(found.parent_path()) / found.filename());
  }
  return programs;
}

std::string toolchain_settings(const Manifest& manifest) {
  std::string text;
  for (const char* name : steering_variables) text += formatted("\n{}={}", name, environment(name));
  for (const Path& program : toolchain_programs(manifest)) text += '\n' + program.native();
  return text;
}

std::set<Path> files_named_by(std::vector<std::string> words, const Path& folder) {
  std::set<Path> files;
  while (!words.empty()) {
    const std::string word = std::move(words.back());
    words.pop_back();
    if (word.starts_with("-D")) continue;
    std::vector<std::string> names = parts_of(word);
    names.push_back(word);
    if (word.starts_with("-T")) names.push_back(word.substr(2));
    for (const std::string& name : names) {
      std::error_code none;
      if (!std::filesystem::is_regular_file(folder / name, none)) continue;
      // A response file holds more words.
      if (files.insert(folder / name).second && word.ends_with('@' + name))
        std::ranges::move(words_in(read_file(folder / name)), std::back_inserter(words));
    }
  }
  return files;
}

CompilerSearch ask_compiler(std::vector<std::string> command, const char* language,
                            const Path& folder) {
  constexpr std::string_view nonexistent = "ignoring nonexistent directory \"";
  CompilerSearch search;
  if (command.empty()) return search;
  command.insert(command.end(), {"-v", "-fsyntax-only", "-x", language, "/dev/null"});
  bool is_list = false;
  for (const std::string& line : lines_from(std::move(command), folder)) {
    if (line.starts_with(nonexistent)) {
      search.header_folders.insert(folder / first_word(line.substr(nonexistent.size() - 1)));
    } else if (!line.starts_with(' ')) {
      is_list = line.ends_with("search starts here:");
    } else if (is_list) {
      search.header_folders.insert(folder / line.substr(1));
    } else if (const Path program = first_word(trim(line)); program.is_absolute()) {
      search.programs.insert(program);
    }
  }
  return search;
}

std::set<Path> library_folders(std::vector<std::string> command, const Path& folder) {
  constexpr std::string_view label = "libraries: =";
  std::vector<std::string> names = split(environment("LIBRARY_PATH"), ':');
  std::string previous;
  for (const std::string& word : command) {
    for (const std::string& part : word.starts_with("-L") ? std::vector{word} : parts_of(word)) {
      if (previous == "-L" || previous == "--library-path") names.push_back(part);
      if (part.starts_with("-L")) names.push_back(part.substr(2));
      previous = part;
    }
  }
  command.emplace_back("-print-search-dirs");
  for (const std::string& line : lines_from(std::move(command), folder)) {
    if (!line.starts_with(label)) continue;
    for (const std::string& name : split(line.substr(label.size()), ':')) names.push_back(name);
  }
  std::set<Path> folders;
  for (const std::string& name : names) {
    if (!name.empty()) folders.insert(folder / name);
  }
  return folders;
}

}  // namespace iron::cli
