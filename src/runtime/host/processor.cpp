#include "runtime/host/processor.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "support/errors.h"
#include "support/processor_name.h"

namespace iron::device {
namespace {

std::string vector_unit() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) return "AVX-512";
  if (__builtin_cpu_supports("avx2")) return "AVX2";
#elif defined(__aarch64__)
  return "NEON";
#endif
  return "128-bit vectors";
}

// The rest are for the system, or are reached only through intrinsics that no kernel calls.
bool is_used_by_compilers(const std::string& feature) {
  constexpr std::array starts{"sse",   "ssse",  "avx", "fma",  "f16c",  "bmi",  "abm",     "popcnt",
                              "movbe", "gfni",  "xop", "apx",  "asimd", "fphp", "atomics", "lrcpc",
                              "fcma",  "frint", "sve", "bf16", "i8mm",  "sha3", "amx"};
  return std::ranges::any_of(starts, [&](const char* start) { return feature.starts_with(start); });
}

// Bundles store features by Linux's names. Debian 12's cpu_features and cpuinfo lack avx_vnni and
// avx512_fp16, and its compiler's `__builtin_cpu_supports` knows only x86.
Processor detect() {
  utsname system{};
  ::uname(&system);
  Processor processor{processor_name(), vector_unit(), ""};
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::string_view key = trim(std::string_view(line).substr(0, line.find(':')));
    if (key == "model" || key == "cpu family" || key == "flags" || key == "Features" ||
        key == "CPU part") {
      processor.identity += line;
    }
    if (key == "flags" || key == "Features")
      std::ranges::copy_if(split(line, ' '), std::back_inserter(processor.features),
                           is_used_by_compilers);
  }
  if (processor.identity.empty()) processor.identity = processor.name + system.nodename;
  return processor;
}

}  // namespace

const Processor& this_processor() {
  static const Processor processor = detect();
  return processor;
}

void require_features(const std::string& name, const std::vector<std::string>& features) {
  const Processor& here = this_processor();
  std::vector<std::string> lacked = features;
  std::erase_if(lacked,
                [&](const auto& one) { return std::ranges::count(here.features, one) > 0; });
  if (lacked.empty()) return;
  throw system_error("this bundle was compiled for {}, and needs {}, which this machine's {} lacks",
                     name, join(lacked), here.name);
}

}  // namespace iron::device
