#include "device/cpu/processor.h"

#include <sys/utsname.h>

#include <fstream>

#include "support/text.h"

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

Processor detect() {
  utsname system{};
  ::uname(&system);
  Processor processor{system.machine, vector_unit(), ""};
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::string_view key = trim(std::string_view(line).substr(0, line.find(':')));
    if (key == "model name") processor.name = trim(line.substr(line.find(':') + 1));
    if (key == "model" || key == "cpu family" || key == "flags" || key == "Features" ||
        key == "CPU part") {
      processor.identity += line;
    }
  }
  if (processor.identity.empty()) processor.identity = system.nodename;
  return processor;
}

}  // namespace

const Processor& this_processor() {
  static const Processor processor = detect();
  return processor;
}

}  // namespace iron::device
