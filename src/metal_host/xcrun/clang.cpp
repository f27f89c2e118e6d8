// Translates what a Mac's build says to clang: frameworks, and the two ways to embed a file in
// Mach-O.
#include <algorithm>
#include <optional>
#include <regex>

#include "flags.h"
#include "metal_host/xcrun/tools.h"
#include "support/errors.h"
#include "support/files.h"

namespace iron::metal_host {
namespace {

constexpr std::string_view no_executable_stack = "\n.section .note.GNU-stack, \"\", @progbits\n";

Path sdk_folder() { return this_program().parent_path().parent_path(); }

void add_flags(Words& command, std::string_view flags) {
  for (const std::string& flag : split(flags, ' '))
    command.push_back(replace_all(flag, "${sdk}", sdk_folder().string()));
}

Path real_compiler(const std::string& name) {
  for (const std::string& version : {name + "-22", name}) {
    for (const std::string& folder : split(environment("PATH"), ':')) {
      const Path found = find_program(Path(folder.empty() ? "." : folder) / version);
      // ccache's link would lead back here.
      if (!found.empty() && canonical(found).filename().string().starts_with("clang")) return found;
    }
  }
  throw system_error("there is no {} on the PATH", name);
}

// The linker of Mach-O defines these two symbols for each section.
std::string section_of_file(const std::string& segment, const std::string& section,
                            const std::string& file) {
  const auto label = [&](std::string_view edge) {
    return formatted(".weak {0}\n.hidden {0}\n{0}:\n",
                     c_string_literal(formatted("section${}${}${}", edge, segment, section)));
  };
  return formatted(".section .rodata\n.balign 16\n{}.incbin {}\n{}{}", label("start"),
                   c_string_literal(file), label("end"), no_executable_stack);
}

// Returns nothing unless it has a data section of Mach-O, where a name in C starts with an
// underscore.
std::optional<std::string> as_elf_assembly(const std::string& text) {
  const std::regex section(R"(\.section\s+(__DATA\s*,\s*\w+|__TEXT\s*,\s*__const))");
  if (!std::regex_search(text, section)) return std::nullopt;
  const std::regex global(R"(\.globa?l\s+_(\w+))");
  return std::regex_replace(std::regex_replace(text, section, ".data"), global,
                            ".globl $1\n.set $1, _$1") +
         std::string(no_executable_stack);
}

class Translator {
 public:
  explicit Translator(const Words& words) {
    for (const std::string& word : words) {
      const bool is_apples = word.starts_with("-Wl,-framework,") ||
                             word.starts_with("-Wl,-weak_framework,") ||
                             word.starts_with("-Wl,-sectcreate,");
      std::ranges::copy(is_apples ? split(word.substr(word.find(',') + 1), ',') : Words{word},
                        std::back_inserter(words_));
    }
  }

  Words command(const std::string& name) {
    command_ = {real_compiler(name)};
    while (next_ < words_.size()) translate(take());
    add_flags(command_, IRON_HOST_CFLAGS " -include iron_prefix.h");
    const auto stops_early = [](const std::string& word) {
      return word == "-c" || word == "-E" || word == "-S" || word == "-fsyntax-only" ||
             word == "-M" || word == "-MM";
    };
    if (uses_metal_ && std::ranges::none_of(words_, stops_early))
      add_flags(command_, IRON_HOST_LIBS);
    return command_;
  }

 private:
  std::string take() {
    if (next_ == words_.size()) throw usage_error("{} needs a value", words_.back());
    return words_[next_++];
  }

  void add_assembly(const std::string& text) {
    command_.insert(command_.end(), {"-x", "assembler", passing_file(text), "-x", "none"});
  }

  void translate(const std::string& word) {
    if (word == "-framework" || word == "-weak_framework") {
      const std::string framework = take();
      if (!exists(sdk_folder() / "lib" / formatted("lib{}.so", framework)))
        throw usage_error("Iron does not have the framework {}", framework);
      uses_metal_ = true;
    } else if (word == "-sectcreate") {
      const std::string segment = take();
      const std::string section = take();
      add_assembly(section_of_file(segment, section, take()));
    } else if (word == "-arch" || word == "-isysroot") {
      take();
    } else if (word == "-o") {
      command_.insert(command_.end(), {word, take()});
    } else if (const auto assembly = word.ends_with(".s") && exists(Path(word))
                                         ? as_elf_assembly(read_file(word))
                                         : std::nullopt) {
      add_assembly(*assembly);
    } else if (!word.starts_with("-mmacos")) {
      uses_metal_ |= word.ends_with(".m") || word.ends_with(".mm") || word == "-lobjc" ||
                     word == "-lMetal" || word.find("metal-host/lib/") != std::string::npos;
      command_.push_back(word);
    }
  }

  Words words_;
  std::size_t next_ = 0;
  Words command_;
  bool uses_metal_ = false;
};

}  // namespace

void run_clang(const std::string& name, const Words& arguments) {
  become(Translator(arguments).command(name));
}

}  // namespace iron::metal_host
