#pragma once

#include <string>
#include <vector>

#include "runtime/code_store.h"
#include "support/shared_library.h"

namespace iron::device {

/// The machine's C++ compiler, set up for emitted kernels
///
/// `IRON_CXX` names the compiler, and `IRON_CPU_FLAGS` replaces the flag that targets this CPU.
class HostCompiler {
 public:
  /// Throws an `Error` if there is no compiler
  HostCompiler();

  /// Use another compiler, which these flags aim at a processor
  HostCompiler(std::string compiler, const std::vector<std::string>& target_flags);

  /// Compile a kernel into a shared library, or find that in the cache
  Code compile(const std::string& source, bool contracts, const KernelCache& cache) const;

  const std::string& identity() const { return identity_; }

 private:
  std::vector<std::string> command_;
  std::string identity_;
  std::string setup_;  // The rest of what decides its output.
};

/// Return the compiler that `HostCompiler` would run, or throw an `Error` that says how to get one
std::string find_host_compiler();

/// Load a shared library, by way of a temporary file if it has none
SharedLibrary load_library(const Code& code);

}  // namespace iron::device
