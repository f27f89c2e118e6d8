#include "runtime/cuda/nvrtc.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "support/errors.h"
#include "support/file_stamp.h"
#include "support/hash.h"
#include "support/shared_library.h"

namespace iron::device::cuda {
namespace {

// Debian has the headers under /usr, with nvcc, and libdevice under /usr/lib/cuda.
std::vector<Path> toolkit_candidates() {
  std::vector<Path> toolkits{environment("CUDA_HOME"), environment("CUDA_PATH"),
                             find_program("nvcc").parent_path().parent_path(), "/usr/local/cuda",
                             "/usr/lib/cuda"};
  std::erase(toolkits, Path());
  return toolkits;
}

std::vector<std::string> library_candidates() {
  if (const std::string chosen = environment("IRON_NVRTC"); !chosen.empty()) return {chosen};
  std::vector<Path> folders{""};
  for (const Path& toolkit : toolkit_candidates())
    folders.insert(folders.end(), {toolkit / "lib64", toolkit / "lib"});
  std::vector<std::string> candidates;
  for (const Path& folder : folders) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"})
      candidates.push_back(folder / name);
  }
  return candidates;
}

std::vector<std::string> toolkit_headers() {
  for (const Path& toolkit : toolkit_candidates()) {
    for (const char* name :
         {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"}) {
      std::error_code absent;
      if (std::filesystem::exists(toolkit / name / "cuda_fp16.h", absent))
        return {toolkit / name, toolkit / name / "cccl"};
    }
  }
  return {};
}

// NVRTC has no host headers. A file that was written for nvcc gets these in place of the usual few.
constexpr const char* host_header = R"(#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long uint64_t; typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define FLT_MAX 3.402823466e38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
)";
constexpr std::array host_header_names{"cfloat",   "cmath",    "cstddef", "cstdint",
                                       "cstdio",   "cuda.h",   "float.h", "math.h",
                                       "stddef.h", "stdint.h", "stdio.h", "cuda_runtime.h"};

// What NVRTC is asked to compile.
struct Unit {
  std::string source;
  std::vector<std::string> flags;
  std::string file = {};  // Empty for a generated kernel.
  std::vector<std::string> addresses = {};
};

// NVRTC copies the working folder and each `#line`'s file into its PTX unescaped, and then cannot
// read an odd one back. Lines are only for profilers, so they are left out then.
bool can_record_lines(std::string_view source) {
  const auto is_odd = [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; };
  std::error_code unknown;
  return std::ranges::none_of(std::filesystem::current_path(unknown).string(), is_odd) &&
         std::ranges::none_of(split(source, '\n'), [](const std::string& line) {
           return line.starts_with("#line") && line.find('\\') != std::string::npos;
         });
}

class Nvrtc {
 public:
  static const Nvrtc& get() {
    static const Nvrtc* const loaded = [] {  // Never unloaded: it has exit handlers.
      try {
        return new Nvrtc(SharedLibrary(library_candidates()));
      } catch (const Error& error) {
        throw system_error("NVRTC was not found: install the CUDA toolkit, or set IRON_NVRTC ({})",
                           error.what());
      }
    }();
    return *loaded;
  }

  std::pair<int, int> release() const {
    std::pair<int, int> numbers;
    call("nvrtcVersion", &numbers.first, &numbers.second);
    return numbers;
  }

  std::string version() const { return formatted("{}.{}", release().first, release().second); }

  // Returns a line for the symbol of each address, and then the code.
  std::string compile(const Unit& unit, Output output) const {
    std::vector<const char*> names{"iron_host.h"};
    names.insert(names.end(), host_header_names.begin(), host_header_names.end());
    std::vector<const char*> headers(names.size(), "#include <iron_host.h>\n");
    headers.front() = host_header;
    void* program = nullptr;
    call("nvrtcCreateProgram", &program, unit.source.c_str(),
         unit.file.empty() ? "kernel.cu" : unit.file.c_str(), static_cast<int>(names.size()),
         headers.data(), names.data());
    const std::unique_ptr<void*, int (*)(void**)> owner(
        &program, library_.get<int (*)(void**)>("nvrtcDestroyProgram"));
    for (const std::string& address : unit.addresses)
      call("nvrtcAddNameExpression", program, address.c_str());

    std::vector<const char*> pointers;
    pointers.reserve(unit.flags.size());
    for (const std::string& flag : unit.flags) pointers.push_back(flag.c_str());
    const int status =
        attempt("nvrtcCompileProgram", program, static_cast<int>(pointers.size()), pointers.data());
    if (status != 0) {
      throw Error(Error::Kind::compile,
                  formatted("NVRTC {} refused {} ({}):\n{}", version(),
                            unit.file.empty() ? "a generated kernel" : unit.file, reason(status),
                            trim(fetch_text(program, "nvrtcGetProgramLog"))));
    }
    if (output == Output::report) return fetch_text(program, "nvrtcGetProgramLog");
    std::string symbols;
    for (const std::string& address : unit.addresses) {
      const char* symbol = nullptr;
      call("nvrtcGetLoweredName", program, address.c_str(), &symbol);
      symbols += formatted("{}\n", symbol);
    }
    return symbols + (output == Output::ptx ? fetch_text(program, "nvrtcGetPTX")
                                            : fetch(program, "nvrtcGetCUBIN"));
  }

 private:
  explicit Nvrtc(SharedLibrary library) : library_(std::move(library)) {}

  template <class... Arguments>
  int attempt(const char* name, Arguments... arguments) const {
    return library_.get<int (*)(Arguments...)>(name)(arguments...);
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int status = attempt(name, arguments...); status != 0)
      throw system_error("{} failed: {}", name, reason(status));
  }

  std::string reason(int status) const {
    return library_.get<const char* (*)(int)>("nvrtcGetErrorString")(status);
  }

  // Each getter has a twin, ending in "Size", that says how much room it needs.
  std::string fetch(void* program, const std::string& getter) const {
    std::size_t size = 0;
    call((getter + "Size").c_str(), program, &size);
    std::string bytes(size, '\0');
    call(getter.c_str(), program, bytes.data());
    return bytes;
  }

  std::string fetch_text(void* program, const std::string& getter) const {
    const std::string text = fetch(program, getter);
    return text.substr(0, text.find('\0'));
  }

  SharedLibrary library_;
};

// `headers` stands for the text of all that the unit includes.
std::string compile_through(const KernelCache& cache, const Unit& unit, Output output,
                            std::string_view headers = {}) {
  constexpr std::array extensions{".cubin", ".ptx", ".log"};
  const std::string key = digest({nvrtc_version(), join(unit.flags, "\n"),
                                  join(unit.addresses, "\n"), unit.source, headers}) +
                          extensions.at(static_cast<std::size_t>(output));
  const auto reservation = KernelCache::reserve(key);
  if (auto cached = cache.find(key)) return *cached;
  std::string compiled = Nvrtc::get().compile(unit, output);
  cache.store(key, compiled);
  return compiled;
}

}  // namespace

std::string nvrtc_version() { return Nvrtc::get().version(); }

Path find_libdevice() {
  for (const Path& toolkit : toolkit_candidates()) {
    Path file = toolkit / "nvvm/libdevice/libdevice.10.bc";
    if (std::error_code absent; std::filesystem::exists(file, absent)) return file;
  }
  return {};
}

std::string compile(const std::string& source, const CompileOptions& options,
                    const KernelCache& cache) {
  const bool to_ptx = options.output == Output::ptx;
  std::vector<std::string> flags{
      "--std=c++17", "--disable-warnings",
      formatted("--gpu-architecture={}_{}{}", to_ptx ? "compute" : "sm", options.capability,
                options.capability == 90 ? "a" : ""),
      options.fast_math ? "--use_fast_math" : formatted("--fmad={}", options.contracts)};
  if (can_record_lines(source)) flags.emplace_back("--generate-line-info");
  if (options.output == Output::report) {
    flags.emplace_back("--ptxas-options=-v");
    // From 12.9 on NVRTC has a cache of its own, and a hit there runs no assembler.
    if (Nvrtc::get().release() >= std::pair(12, 9)) flags.emplace_back("--no-cache");
  }
  return compile_through(cache, {source, flags}, options.output);
}

CompiledFile compile(const detail::CudaSource& source, const SourceTree& tree,
                     const std::string& appendix, const std::vector<std::string>& addresses,
                     int capability, const KernelCache& cache) {
  // NVRTC takes a C string, and would compile only what comes before the zero.
  if (tree.files.front().text.find('\0') != std::string::npos)
    throw usage_error("{} has a zero byte, so it is not UTF-8 text", source.file);
  // From sm_90 on, "a" admits the instructions that only this one architecture has.
  Unit unit{tree.files.front().text + appendix,
            {"--std=c++20", "--disable-warnings", "--device-as-default-execution-space",
             formatted("--gpu-architecture=sm_{}{}", capability, capability >= 90 ? "a" : "")},
            source.file,
            addresses};
  if (source.fast_math) unit.flags.emplace_back("--use_fast_math");
  for (const std::string& define : source.defines) unit.flags.push_back("-D" + define);
  for (const auto& folders : {source.include, toolkit_headers()}) {
    for (const std::string& folder : folders) unit.flags.push_back("-I" + folder);
  }
  std::string headers = host_header;
  // The toolkit's headers are too many to read. They are replaced together.
  for (const Path folder : toolkit_headers())
    headers += stamp_text(folder) + stamp_text(folder / "cuda_fp16.h");
  for (const SourceFile& file : tree.files) headers += digest({file.path.string(), file.text});

  CompiledFile compiled{tree.is_complete ? compile_through(cache, unit, Output::cubin, headers)
                                         : Nvrtc::get().compile(unit, Output::cubin),
                        {}};
  while (compiled.symbols.size() < addresses.size()) {
    const std::size_t end = compiled.cubin.find('\n');
    compiled.symbols.push_back(compiled.cubin.substr(0, end));
    compiled.cubin.erase(0, end + 1);
  }
  return compiled;
}

}  // namespace iron::device::cuda
