#include "cli/project/build_inputs.h"

#include <algorithm>
#include <array>

#include "cli/project/header_search.h"
#include "cli/project/toolchain.h"
#include "support/process.h"
#include "support/text.h"

namespace iron::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* configuration_name = "build.ninja";
#ifdef __APPLE__
constexpr std::array library_suffixes{".tbd", ".dylib", ".so", ".a"};
#else
constexpr std::array library_suffixes{".so", ".a"};
#endif

class InputFinder {
 public:
  InputFinder(const Manifest& manifest, const std::vector<SourceFile>& sources, Path build)
      : manifest_(&manifest), sources_(&sources), build_(std::move(build)) {}

  Inputs of_configuration() const {
    Inputs inputs;
    for (const std::string& line : ask_ninja({"query", configuration_name})) {
      if (line.starts_with("    | ")) inputs[build_ / line.substr(6)] = true;
    }
    for (const Path& program : toolchain_programs(*manifest_)) inputs[program] = true;
    for (const Path& file : files_named_by(manifest_->cmake_args, build_)) inputs[file] = true;
    for (const Language language : {Language::c, Language::cxx}) {
      const std::vector<std::string> command = compile_command(*manifest_, language, build_);
      if (!command.empty()) inputs[command.front()] = true;
    }
    return inputs;
  }

  // Ninja lists each object, and under it the source and then the headers.
  std::map<Path, Inputs> of_objects(const std::set<Path>& wanted) {
    std::map<Path, std::vector<Path>> read;
    std::vector<Path>* files = nullptr;
    for (const std::string& line : ask_ninja({"deps"})) {
      if (!line.starts_with(' ')) {
        const Path object = build_ / line.substr(0, line.rfind(": #deps"));
        files = line.ends_with("(VALID)") && wanted.contains(object) ? &read[object] : nullptr;
      } else if (files != nullptr) {
        files->push_back(build_ / trim(line));
      }
    }
    std::map<Path, Inputs> objects;
    for (const auto& [object, paths] : read) {
      Compiler& used = compiler(language_of(object.stem()));
      if (std::ranges::any_of(paths,
                              [&](const Path& path) { return used.search.embeds_files(path); }))
        continue;
      Inputs& inputs = objects[object];
      for (const std::string& place : used.search.places_for(paths)) inputs[place] = false;
      for (const Path& path : paths) inputs[path] = true;
      for (const Path& path : used.files) inputs[path] = true;
    }
    return objects;
  }

  Inputs of_product() const {
    const std::vector<std::string> command = link_command(*manifest_, build_);
    std::set<Path> folders = library_folders(command, build_);
    std::set<std::string> names;
    const auto add_library = [&](const std::string& stem) {
      for (const char* suffix : library_suffixes) names.insert(stem + suffix);
    };
    for (const std::string& word : command) {
      if (word.starts_with("-l:")) {
        names.insert(word.substr(3));
      } else if (word.starts_with("-l")) {
        add_library("lib" + word.substr(2));
      }
    }
    Inputs inputs;
    for (const Path& file : linked_files()) {
      inputs[file] = true;
      if (std::ranges::count(library_suffixes, file.extension().native()) == 0) continue;
      folders.insert(file.parent_path());
      add_library(file.stem());
    }
    for (const Path& folder : folders) {
      for (const std::string& name : names) inputs.try_emplace(first_missing(folder, name), false);
    }
    for (const Path& file : files_named_by(command, build_)) inputs[file] = true;
    return inputs;
  }

 private:
  struct Compiler {
    HeaderSearch search;
    std::set<Path> files;  // Its programs, and what its flags name.
  };

  Compiler& compiler(Language language) {
    if (const auto known = compilers_.find(language); known != compilers_.end())
      return known->second;
    const std::vector<std::string> command = compile_command(*manifest_, language, build_);
    auto [folders, files] = ask_compiler(command, language == Language::c ? "c" : "c++", build_);
    files.merge(files_named_by(command, build_));
    // A source that is a link has a flag to search beside the real one.
    for (const SourceFile& source : *sources_) {
      if (!source.flags.empty()) folders.insert(source.flags.at(1));
    }
    return compilers_.emplace(language, Compiler{HeaderSearch(folders), files}).first->second;
  }

  // Some linkers name a member after its archive, as in "libm.a(sin.o)".
  std::set<Path> linked_files() const {
    std::set<Path> files;
    if (!fs::exists(build_ / link_trace_name)) return files;
    for (const std::string& line : split(read_file(build_ / link_trace_name), '\n')) {
      for (const std::string& name : {line, line.substr(0, line.rfind('('))}) {
        if (std::error_code none; fs::is_regular_file(build_ / name, none))
          files.insert(build_ / name);
      }
    }
    return files;
  }

  std::vector<std::string> ask_ninja(std::vector<std::string> words) const {
    words.insert(words.begin(), {"ninja", "-t"});
    return split(
        run_process({.arguments = words, .directory = build_, .merge_stderr = true}).output, '\n');
  }

  const Manifest* manifest_;
  const std::vector<SourceFile>* sources_;
  Path build_;
  std::map<Language, Compiler> compilers_;
};

}  // namespace

std::vector<Path> existing_outputs(const Path& build) {
  std::vector<Path> outputs;
  for (const char* name : {configuration_name, runner_name}) {
    if (fs::exists(build / name)) outputs.push_back(build / name);
  }
  const Path objects = build / "CMakeFiles" / formatted("{}.dir", runner_name);
  if (!fs::exists(objects)) return outputs;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(objects)) {
    const Path suffix = file.path().extension();
    if (file.is_regular_file() && (suffix == ".o" || suffix == ".gch" || suffix == ".pch"))
      outputs.push_back(file);
  }
  return outputs;
}

std::map<Path, Inputs> inputs_of(const std::vector<Path>& outputs, const Manifest& manifest,
                                 const std::vector<SourceFile>& sources, const Path& build) {
  InputFinder finder(manifest, sources, build);
  std::map<Path, Inputs> found;
  std::set<Path> objects;
  for (const Path& output : outputs) {
    if (output == build / configuration_name) {
      found[output] = finder.of_configuration();
    } else if (output == build / runner_name) {
      found[output] = finder.of_product();
    } else {
      objects.insert(output);
    }
  }
  if (!objects.empty()) found.merge(finder.of_objects(objects));
  // Ninja sees every change to what Iron, CMake or Ninja itself has written.
  const std::string generated = build.parent_path() / "";
  for (auto& [output, inputs] : found) {
    std::erase_if(inputs, [&](const auto& input) {
      return input.first.starts_with(generated) &&
             Path(input.first).lexically_normal().native().starts_with(generated);
    });
  }
  return found;
}

}  // namespace iron::cli
