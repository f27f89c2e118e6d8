#include "runtime/apple/xcrun.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "support/errors.h"
#include "support/hash.h"
#include "support/process.h"

namespace iron::device::apple {
namespace {

using Flags = std::vector<std::string>;

constexpr std::string_view logging_header = "metal_logging";

Path find_xcrun() {
  Path xcrun = find_program("xcrun");
  if (!xcrun.empty()) return xcrun;
  throw system_error(
      "Apple's compiler is `xcrun metal`, which comes with Xcode on macOS, and there is no xcrun on the PATH");
}

Completed run_compiler(const Flags& flags) {
  Command command{.arguments = {find_xcrun(), "-sdk", "macosx", "metal"}, .merge_stderr = true};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  return run_process(command);
}

// Apple's default is fast maths, and even its safe mode fuses a product with a sum.
Flags language_flags(bool fast_math, bool logs, std::string_view standard) {
  Flags flags{"-x", "metal"};
  if (!standard.empty()) flags.push_back(formatted("-std={}", standard));
  if (!fast_math) flags.insert(flags.end(), {"-fno-fast-math", "-ffp-contract=off"});
  if (logs) flags.emplace_back("-fmetal-enable-logging");
  return flags;
}

std::string compile(Flags flags, const Path& input, std::string_view name) {
  const TemporaryDirectory folder;
  const Path output = folder.path() / "kernel.metallib";
  flags.insert(flags.end(), {input, "-o", output});
  const Completed done = run_compiler(flags);
  if (done.status.succeeded()) return read_file(output);
  throw Error(Error::Kind::compile, formatted("`xcrun metal` {} on {}:\n{}", done.status.describe(),
                                              name, trim(done.output)));
}

template <class Make>
std::string cached(const Flags& flags, std::string_view contents, const KernelCache& cache,
                   const Make& make) {
  const std::string key = digest({compiler_version(), join(flags, "\n"), contents}) + ".metallib";
  const auto reservation = KernelCache::reserve(key);
  if (std::optional<std::string> found = cache.find(key)) return std::move(*found);
  std::string metallib = make();
  cache.store(key, metallib);
  return metallib;
}

}  // namespace

std::string compiler_version() {
  static std::mutex mutex;
  static std::map<Path, std::string> known;
  const std::scoped_lock lock(mutex);
  std::string& version = known[find_xcrun()];
  if (!version.empty()) return version;
  const Completed done = run_compiler({"--version"});
  const std::string_view words = trim(done.output);
  if (!done.status.succeeded()) {
    throw system_error(
        "`xcrun metal` {} ({}): it needs Xcode, and from Xcode 26 `xcodebuild -downloadComponent MetalToolchain`",
        done.status.describe(), replace_all(std::string(words), "\n", " "));
  }
  // xcrun may warn first, and later lines say where the compiler happens to be mounted.
  const std::vector<std::string> lines = split(words, '\n');
  const auto line = std::ranges::find_if(
      lines, [](const std::string& text) { return text.find(" version ") != std::string::npos; });
  version = line != lines.end() ? *line : std::string(words);
  return version;
}

std::string compile_metallib(const emit::Source& source, const KernelCache& cache) {
  const std::string text = source.text();
  const Flags flags = language_flags(
      source.fast_math, source.prelude.find(logging_header) != std::string::npos, "metal3.2");
  return cached(flags, text, cache, [&] {
    const TemporaryDirectory folder;
    const Path input = folder.path() / "kernel.metal";
    write_file(input, text);
    return compile(flags, input, "the MSL of " + source.plan.entry);
  });
}

// All the kernels of a file share its metallib, whatever their function constants.
std::string compile_metallib(const abi::MetalRequest& request,
                             std::span<const abi::MetalInput> inputs,
                             std::span<const std::string> linked, const KernelCache& cache) {
  const Path file = std::filesystem::absolute(request.path);
  std::string contents = digest({file.string(), read_file(file)});
  bool logs = false;
  for (const abi::MetalInput& input : inputs) {
    contents = digest({contents, input.path, input.digest});
    logs = logs || Path(input.path).filename() == logging_header;
  }
  Flags flags = language_flags(request.fast_math.value_or(false), logs, request.standard);
  for (const std::string& folder : request.include_paths) flags.insert(flags.end(), {"-I", folder});
  for (const std::string& define : request.defines) flags.insert(flags.end(), {"-D", define});
  for (const std::string& header : request.preincludes)
    flags.insert(flags.end(), {"-include", header});
  for (const std::string& other : linked) flags.push_back(std::filesystem::absolute(other));
  return cached(flags, contents, cache, [&] { return compile(flags, file, request.path); });
}

}  // namespace iron::device::apple
