// `xcrun` for Metal projects. Started by the name of one of its tools, it is that tool.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "metal_host/xcrun/tools.h"
#include "support/errors.h"
#include "support/files.h"

namespace iron::metal_host {
namespace {

int print_line(const std::string& text) {
  return std::puts(text.c_str()) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

void require_tool(const std::string& name) {
  const Words tools{"metal", "metallib", "clang", "clang++"};
  if (std::ranges::count(tools, name) == 0)
    throw usage_error("Iron's xcrun has {}, and not '{}'", join(tools), name);
}

int run_tool(const std::string& name, const Words& arguments) {
  require_tool(name);
  if (name.starts_with("clang")) run_clang(name, arguments);
  return run_metal(arguments);
}

int run_xcrun(const Words& words) {
  const Path folder = this_program().parent_path();
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) return run_tool(*word, {word + 1, words.end()});
    const std::string option = word->substr(word->find_first_not_of('-') % (word->size() + 1));
    if (option == "show-sdk-version") return print_line("15.0");
    if (option == "show-sdk-path") return print_line(folder.parent_path());
    if (option == "r" || option == "run") continue;
    if (option != "sdk" && option != "toolchain" && option != "f" && option != "find")
      throw usage_error("unknown option '{}'", *word);
    if (++word == words.end()) throw usage_error("-{} needs a value", option);
    if (!option.starts_with('f')) continue;
    require_tool(*word);
    return print_line(folder / *word);
  }
  throw usage_error("usage: xcrun [-sdk NAME] metal|metallib|clang|clang++ ARGUMENT...");
}

}  // namespace

void become(const Words& command) {
  std::vector<char*> pointers;
  for (const std::string& word : command) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  ::execv(pointers.front(), pointers.data());
  throw system_error("cannot run {}: {}", command.front(), last_system_error());
}

std::string passing_file(std::string_view text) {
  const int file = ::memfd_create("xcrun", 0);
  if (file < 0 || !write_all(file, text))
    throw system_error("cannot make a file in memory: {}", last_system_error());
  return formatted("/dev/fd/{}", file);
}

}  // namespace iron::metal_host

int main(int argc, char** argv) {
  using namespace iron::metal_host;
  const std::string name = iron::Path(argv[0]).filename();
  try {
    const Words arguments(argv + 1, argv + argc);
    return name == "xcrun" ? run_xcrun(arguments) : run_tool(name, arguments);
  } catch (const iron::Error& error) {
    const bool is_of_a_shader = error.kind() == iron::Error::Kind::compile;
    std::fprintf(stderr, "%s%s\n", is_of_a_shader ? "" : (name + ": error: ").c_str(),
                 error.what());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: %s\n", name.c_str(), error.what());
  }
  return EXIT_FAILURE;
}
