#include "runtime/host/host_compiler.h"

#include "runtime/host/processor.h"
#include "support/errors.h"
#include "support/hash.h"
#include "support/mapped_file.h"
#include "support/process.h"

namespace iron::device {
namespace {

#ifdef __x86_64__
constexpr const char* native_flag = "-march=native";
constexpr const char* newest_vector_function = "_ZGVbN4v_erff";  // glibc 2.35
#else
constexpr const char* native_flag = "-mcpu=native";
constexpr const char* newest_vector_function = "_ZGVnN4vv_powf";  // glibc 2.40
#endif

bool has_vector_maths() {
  try {
    return SharedLibrary({"libmvec.so.1"}).address(newest_vector_function) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::string> flags_for_this_machine() {
  const std::string chosen = environment("IRON_CPU_FLAGS");
  std::vector<std::string> flags = split(chosen.empty() ? native_flag : chosen, ' ');
  std::erase(flags, "");
  if (has_vector_maths()) flags.emplace_back("-DIRON_LIBMVEC");
  return flags;
}

}  // namespace

std::string find_host_compiler() {
  const std::string chosen = environment("IRON_CXX");
  const Path found = find_program(chosen.empty() ? "c++" : chosen);
  if (!found.empty()) return found.string();
  if (!chosen.empty()) throw system_error("IRON_CXX is '{}', which is not a program", chosen);
  throw system_error(
      "there is no c++ on the PATH: install GCC 12 or clang 14 or later, or set IRON_CXX");
}

HostCompiler::HostCompiler() : HostCompiler(find_host_compiler(), flags_for_this_machine()) {}

HostCompiler::HostCompiler(std::string compiler, const std::vector<std::string>& target_flags)
    : command_{std::move(compiler),
               "-std=c++17",
               "-O2",
               "-fPIC",
               "-shared",
               "-pipe",
               "-w",
               "-fno-math-errno",
               "-fno-trapping-math",
               "-fno-strict-aliasing",
               "-fno-finite-loops",
               "-fno-exceptions"} {
  command_.insert(command_.end(), target_flags.begin(), target_flags.end());
  const Completed version =
      run_process({.arguments = {command_.front(), "--version"}, .merge_stderr = true});
  identity_ = digest({version.output, join(command_, "\n"), this_processor().identity});
  // A wrapper script can change what is compiled, and give the same version.
  setup_ = digest({MappedFile(command_.front()).contents(), environment("CPATH"),
                   environment("CPLUS_INCLUDE_PATH"), environment("COMPILER_PATH"),
                   environment("GCC_EXEC_PREFIX"), environment("CCC_OVERRIDE_OPTIONS")});
}

Code HostCompiler::compile(const std::string& source, bool contracts,
                           const KernelCache& cache) const {
  const std::string contraction = contracts ? "-ffp-contract=fast" : "-ffp-contract=off";
  const std::string key = digest({identity_, setup_, contraction, source}) + ".so";
  const auto reservation = KernelCache::reserve(key);
  if (auto code = cache.find(key)) return {std::move(*code), cache.path_of(key)};

  const TemporaryDirectory folder;
  const Path input = folder.path() / "kernel.cpp";
  const Path output = folder.path() / key;
  write_file(input, source);
  Command command{.arguments = command_, .merge_stderr = true};
  command.arguments.insert(command.arguments.end(), {contraction, input, "-o", output});
  const Completed compiled = run_process(command);
  if (!compiled.status.succeeded()) {
    throw Error(Error::Kind::compile,
                formatted("{} {} on a generated kernel:\n{}", command_.front(),
                          compiled.status.describe(), trim(compiled.output)));
  }
  Code code{read_file(output)};
  if (cache.store(key, code.bytes)) code.file = cache.path_of(key);
  return code;
}

SharedLibrary load_library(const Code& code) {
  if (!code.file.empty()) return SharedLibrary({code.file});
  const TemporaryDirectory folder;
  const Path file = folder.path() / "kernel.so";
  write_file(file, code.bytes);
  return SharedLibrary({file});
}

}  // namespace iron::device
