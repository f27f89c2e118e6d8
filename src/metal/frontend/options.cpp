#include "metal/frontend/options.h"

#include <llvm/ADT/StringRef.h>

#include "support/errors.h"
#include "support/files.h"

namespace iron::metal {
namespace {

Path library_folder() {
  const Path folder = this_program().parent_path().parent_path().parent_path() / "share/iron/metal";
  if (!exists(folder / "iron/prelude.h"))
    throw system_error("iron-metal's standard library is missing from {}", folder.string());
  return folder;
}

}  // namespace

std::vector<std::string> search_paths(const abi::MetalRequest& request) {
  std::vector<std::string> folders = request.include_paths;
  folders.push_back(library_folder());
  return folders;
}

std::vector<std::string> clang_arguments(const abi::MetalRequest& request) {
  std::vector<std::string> arguments;
  const auto add = [&](std::initializer_list<std::string> more) {
    arguments.insert(arguments.end(), more);
  };

  // On this target the default address space contains the others.
  add({"-triple", "nvptx64-nvidia-cuda", "-target-cpu", "sm_90", "-target-feature", "+ptx80"});
  add({"-x", "c++", "-std=c++17", "-fdeclspec", "-fgnuc-version=4.2.1", "-fno-rtti", "-fno-builtin",
       "-fno-threadsafe-statics", "-fc++-static-destructors=none"});

  // An endless loop or a missing `return` is the checker's to report, not the optimiser's to
  // delete.
  add({"-fno-finite-loops", "-fno-strict-return", "-ffp-contract=off"});

  // Each operation rounds to its own type.
  add({"-ffloat16-excess-precision=none", "-fbfloat16-excess-precision=none"});

  // No pass is run. -O1 only asks for lifetime markers.
  add({"-O1", "-relaxed-aliasing", "-debug-info-kind=line-tables-only",
       "-fdebug-compilation-dir=."});

  add({"-w", "-Wno-static-float-init", "-fmacro-backtrace-limit=4", "-ftemplate-backtrace-limit=0",
       "-fcaret-diagnostics-max-lines=1"});

  const unsigned version = abi::language_version(request.standard);
  add({formatted("-D__METAL_VERSION__={}", version), "-U__CUDA_ARCH__", "-U__NVPTX__",
       "-U__PTX__"});
  if (request.standard.starts_with("ios"))
    add({"-D__METAL_IOS__"});
  else
    add({"-D__METAL_MACOS__"});
  if (version >= 300) add({"-D__METAL__"});
  if (version >= 310) add({"-D__HAVE_BFLOAT__"});
  if (version >= 400) add({"-D__HAVE_TENSOR__"});

  const bool is_fast = request.fast_math.value_or(false);
  add({formatted("-D__METAL_FAST_MATH__={:d}", is_fast),
       formatted("-D__METAL_MATH_FP32_FUNCTIONS_FAST__={:d}", is_fast)});
  if (is_fast) add({"-D__FAST_MATH__"});
  if (checks_language(request)) {
    // clang marks where a function ends with no `return`.
    add({"-D__IRON_CHECKED__", "-fsanitize=return", "-fsanitize-trap=return"});
    if (request.fast_math != false) add({"-D__IRON_MAY_BE_FAST__"});
  }
  if (request.task == abi::MetalTask::ptx) add({"-D__IRON_TENSOR_CORES__"});

  const Path library = library_folder();
  add({"-nostdsysteminc", "-nobuiltininc", "-isystem", library});
  for (const std::string& folder : request.include_paths) add({"-I", folder});
  return arguments;
}

std::string preamble(const abi::MetalRequest& request) {
  // The user's macros come last, where they cannot reach into the library.
  std::string text = "#include <iron/dialect.h>\n#include <iron/prelude.h>\n";
  text += "#line 1 \"<command line>\"\n";
  for (const std::string& define : request.defines) {
    const auto [name, value] = llvm::StringRef(define).split('=');
    const std::string line =
        formatted("#define {} {}", name.str(), name.size() == define.size() ? "1" : value.str());
    text += replace_all(line, "\n", " ") + "\n\n";
  }
  for (const std::string& file : request.preincludes) {
    if (file.find_first_of("\"\r\n") != std::string::npos)
      throw usage_error("-include cannot take a name with a quote or a line break: {}", file);
    text += formatted("#include \"{}\"\n", file);
  }
  return text;
}

}  // namespace iron::metal
