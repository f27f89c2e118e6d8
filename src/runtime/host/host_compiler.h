#pragma once

#include <string>
#include <vector>

#include "runtime/cache.h"
#include "support/shared_library.h"

namespace iron::runtime {

/// The machine's C++ compiler, set up for emitted kernels
///
/// `IRON_CXX` names the compiler, and `IRON_CPU_FLAGS` replaces the flag that targets this CPU.
class HostCompiler {
 public:
  /// Throws an `Error` if there is no compiler
  HostCompiler();

  /// Compile a kernel, or find it in the cache, and load it. Its library is also written to `copy`.
  SharedLibrary load(const std::string& source, bool fast_math, const KernelCache& cache,
                     const Path& copy = {}) const;

  const std::string& identity() const { return identity_; }

 private:
  std::vector<std::string> command_;
  std::string identity_;
  std::string setup_;  // The rest of what decides its output.
};

/// Return the compiler that `HostCompiler` would run, or throw an `Error` that says how to get one
std::string find_host_compiler();

}  // namespace iron::runtime
