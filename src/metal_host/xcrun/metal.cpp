#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "abi/source_limits.h"
#include "metal_host/metallib/metallib.h"
#include "metal_host/xcrun/tools.h"
#include "runtime/msl/iron_metal.h"
#include "support/errors.h"
#include "support/parse.h"
#include "support/user_files.h"

namespace iron::metal_host {
namespace {

struct Invocation {
  abi::MetalRequest request{.path = {}, .fast_math = true, .links_later = true};
  Words inputs = {};
  std::string output = {};
  bool links = true;
  bool only_preprocesses = false;
  Words preprocessor_flags = {};
  std::optional<std::string> dependency_file = {};  // "" for the usual name.
  std::string dependency_target = {};
  std::string standard_of_system = {};
};

// The newest that a release of macOS has.
std::string standard_for(const std::string& release) {
  const std::uint64_t major = parse_natural(release.substr(0, release.find('.'))).value_or(0);
  if (major == 0 || major > 15) return "";
  return major >= 13 ? formatted("metal3.{}", major - 13)
                     : formatted("macos-metal2.{}", std::max<std::uint64_t>(major, 10) - 8);
}

// These choose warnings, debug information or optimisations, and so change nothing that Iron does.
bool has_no_effect(std::string_view flag) {
  constexpr std::array starts{"-O",
                              "-g",
                              "-W",
                              "-frecord-sources",
                              "-fmodules",
                              "-fno-modules",
                              "-ffp-contract=",
                              "-fmetal-math-fp32-functions=",
                              "-fdiagnostics-",
                              "-mios",
                              "-miphoneos",
                              "-mtvos",
                              "-mtargetos="};
  constexpr std::array words{"-w",
                             "-v",
                             "-MO",
                             "-MP",
                             "-finline",
                             "-fno-inline",
                             "-fmetal-enable-logging",
                             "-fpreserve-invariance",
                             "-fcolor-diagnostics",
                             "-fno-unroll-loops",
                             "-funroll-loops"};
  return std::ranges::any_of(starts, [&](const char* start) { return flag.starts_with(start); }) ||
         std::ranges::count(words, flag) > 0;
}

class Flags {
 public:
  explicit Flags(const Words& words) : words_(words) {}

  Invocation parse() {
    while (!words_.empty()) {
      word_ = words_.front();
      words_ = words_.subspan(1);
      if (word_ == "-" || !word_.starts_with('-')) {
        call_.inputs.push_back(word_);
      } else if (!take_language_flag() && !take_output_flag() && !has_no_effect(word_) &&
                 !value_of({"-x", "-target", "-isysroot", "-arch"})) {
        throw usage_error("Iron's metal does not have the flag '{}'", word_);
      }
    }
    if (call_.request.standard.empty()) call_.request.standard = call_.standard_of_system;
    abi::language_version(call_.request.standard);
    if (call_.inputs.empty()) throw usage_error("there are no input files");
    if (!call_.links && call_.inputs.size() > 1 &&
        (call_.only_preprocesses || !call_.output.empty()))
      throw usage_error("-E, and -c with -o, take one file");
    return call_;
  }

 private:
  // A value may be joined to its flag.
  std::optional<std::string> value_of(std::initializer_list<std::string_view> flags) {
    for (const std::string_view flag : flags) {
      if (!word_.starts_with(flag)) continue;
      if (word_ != flag || flag.ends_with('=')) return word_.substr(flag.size());
      if (words_.empty()) throw usage_error("{} needs a value", flag);
      return std::exchange(words_, words_.subspan(1)).front();
    }
    return std::nullopt;
  }

  bool take_language_flag() {
    abi::MetalRequest& request = call_.request;
    if (word_ == "-ffast-math" || word_ == "-fmetal-math-mode=fast") {
      request.fast_math = true;
    } else if (word_ == "-fno-fast-math" || word_ == "-fmetal-math-mode=safe" ||
               word_ == "-fmetal-math-mode=relaxed") {
      request.fast_math = false;
    } else if (const auto folder = value_of({"-I", "-isystem", "-iquote"})) {
      request.include_paths.push_back(*folder);
    } else if (const auto macro = value_of({"-D"})) {
      request.defines.push_back(*macro);
    } else if (const auto name = value_of({"-U"})) {
      std::erase_if(request.defines, [&](const std::string& define) {
        return define.substr(0, define.find('=')) == *name;
      });
    } else if (const auto header = value_of({"-include"})) {
      request.preincludes.push_back(*header);
    } else if (const auto standard = value_of({"-std=", "--std="})) {
      request.standard = *standard;
    } else if (const auto release = value_of({"-mmacosx-version-min=", "-mmacos-version-min="})) {
      call_.standard_of_system = standard_for(*release);
    } else {
      return false;
    }
    return true;
  }

  bool take_output_flag() {
    if (word_ == "-c" || word_ == "-E") {
      call_.links = false;
      call_.only_preprocesses |= word_ == "-E";
    } else if (std::ranges::count(Words{"-P", "-C", "-CC", "-H", "-dM"}, word_) > 0) {
      call_.preprocessor_flags.push_back(word_);
    } else if (word_ == "-MD" || word_ == "-MMD") {
      call_.dependency_file = call_.dependency_file.value_or("");
    } else if (const auto file = value_of({"-MF"})) {
      call_.dependency_file = file;
    } else if (const auto target = value_of({"-MT", "-MQ"})) {
      call_.dependency_target = *target;
    } else if (const auto output = value_of({"-o"})) {
      call_.output = *output;
    } else {
      return false;
    }
    return true;
  }

  std::span<const std::string> words_;
  std::string word_;
  Invocation call_;
};

[[noreturn]] void preprocess(Invocation call) {
  call.request.path = call.inputs.front();
  Words command{device::find_iron_metal(), "-E", passing_file(abi::to_cbor(call.request)), "-o",
                call.output.empty() ? "-" : call.output};
  std::ranges::copy(call.preprocessor_flags, std::back_inserter(command));
  become(command);
}

Objects objects_in(const std::string& input, abi::MetalRequest request) {
  std::string contents = read_at_most(input == "-" ? "/dev/stdin" : input, max_metallib_mib);
  // A compiler that failed earlier in a pipe has written nothing.
  const bool is_compiled =
      input.ends_with(".air") || input.ends_with(".metallib") || (input == "-" && contents.empty());
  try {
    if (is_compiled || is_metallib(contents)) return parse_metallib(contents);
  } catch (const Error& error) {
    throw usage_error("{}: {}", input, error.what());
  }
  request.path = input == "-" ? "stdin" : input;
  if (input == "-") request.files[request.path] = std::move(contents);
  return {compile_object(std::move(request))};
}

void save(const Invocation& call, const std::string& output, const Objects& objects) {
  save_file(output == "-" ? "/dev/stdout" : output, to_metallib(objects));
  if (!call.dependency_file) return;
  const auto escaped = [](const std::string& path) {
    return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
  };
  std::string rule =
      (call.dependency_target.empty() ? escaped(output) : call.dependency_target) + ':';
  for (const abi::MetalObject& object : objects) {
    for (const auto& [path, text] : object.request.files) rule += ' ' + escaped(path);
  }
  save_file(call.dependency_file->empty() ? Path(output).replace_extension(".d")
                                          : Path(*call.dependency_file),
            rule + '\n');
}

}  // namespace

int run_metal(const Words& arguments) {
  if (std::ranges::count(arguments, "--version") > 0) {
    std::puts("Iron metal version " IRON_VERSION ", which is not Apple's compiler");
    return EXIT_SUCCESS;
  }
  const Invocation call = Flags(arguments).parse();
  if (call.only_preprocesses) preprocess(call);
  Objects all;
  for (const std::string& input : call.inputs) {
    Objects objects = objects_in(input, call.request);
    if (!call.links)
      save(call,
           call.output.empty() ? Path(input).filename().replace_extension(".air").string()
                               : call.output,
           objects);
    std::ranges::move(objects, std::back_inserter(all));
  }
  if (!call.links) return EXIT_SUCCESS;
  link_objects(all);
  save(call, call.output.empty() ? "default.metallib" : call.output, all);
  return EXIT_SUCCESS;
}

}  // namespace iron::metal_host
