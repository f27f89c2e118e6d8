#include "device/cuda/nvrtc.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "support/errors.h"
#include "support/hash.h"
#include "support/shared_library.h"

namespace iron::device::cuda {
namespace {

std::vector<std::string> library_candidates() {
  if (const std::string chosen = environment("IRON_NVRTC"); !chosen.empty()) return {chosen};
  std::vector<Path> folders{""};
  for (const Path& toolkit :
       {Path(environment("CUDA_HOME")), Path(environment("CUDA_PATH")),
        find_program("nvcc").parent_path().parent_path(), Path("/usr/local/cuda")}) {
    if (!toolkit.empty()) folders.insert(folders.end(), {toolkit / "lib64", toolkit / "lib"});
  }
  std::vector<std::string> candidates;
  for (const Path& folder : folders) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"})
      candidates.push_back(folder / name);
  }
  return candidates;
}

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

  std::string version() const {
    int major = 0;
    int minor = 0;
    call("nvrtcVersion", &major, &minor);
    return formatted("{}.{}", major, minor);
  }

  std::string compile(const std::string& source, const std::vector<std::string>& flags,
                      Output output) const {
    void* program = nullptr;
    const char* const* no_headers = nullptr;
    call("nvrtcCreateProgram", &program, source.c_str(), static_cast<const char*>("kernel.cu"), 0,
         no_headers, no_headers);
    const std::unique_ptr<void*, int (*)(void**)> owner(
        &program, library_.get<int (*)(void**)>("nvrtcDestroyProgram"));

    std::vector<const char*> pointers;
    pointers.reserve(flags.size());
    for (const std::string& flag : flags) pointers.push_back(flag.c_str());
    const int status =
        attempt("nvrtcCompileProgram", program, static_cast<int>(pointers.size()), pointers.data());
    if (status != 0) {
      throw Error(Error::Kind::compile,
                  formatted("NVRTC {} refused a generated kernel ({}):\n{}", version(),
                            reason(status), trim(fetch_text(program, "nvrtcGetProgramLog"))));
    }
    return output == Output::ptx ? fetch_text(program, "nvrtcGetPTX")
                                 : fetch(program, "nvrtcGetCUBIN");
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

}  // namespace

std::string nvrtc_version() { return Nvrtc::get().version(); }

std::string compile(const std::string& source, const CompileOptions& options,
                    const KernelCache& cache) {
  const bool to_ptx = options.output == Output::ptx;
  std::vector<std::string> flags{
      "--std=c++17", "--disable-warnings",
      formatted("--gpu-architecture={}_{}", to_ptx ? "compute" : "sm", options.capability),
      options.fast_math ? "--use_fast_math" : "--fmad=false"};
  if (can_record_lines(source)) flags.emplace_back("--generate-line-info");
  const std::string key =
      digest({nvrtc_version(), join(flags, "\n"), source}) + (to_ptx ? ".ptx" : ".cubin");
  const auto reservation = KernelCache::reserve(key);
  if (auto cached = cache.find(key)) return *cached;
  std::string compiled = Nvrtc::get().compile(source, flags, options.output);
  cache.store(key, compiled);
  return compiled;
}

}  // namespace iron::device::cuda
