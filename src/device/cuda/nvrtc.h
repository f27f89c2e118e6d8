#pragma once

#include <string>

#include "device/cache.h"

namespace iron::device::cuda {

enum class Output : std::uint8_t { cubin, ptx };

struct CompileOptions {
  int capability = 90;  ///< 90 is sm_90
  Output output = Output::cubin;
  bool fast_math = false;
};

/// Load NVRTC and return its version, such as "13.0", or throw an `Error` that says how to get it
///
/// `IRON_NVRTC` names the library. Otherwise it is looked for where the loader looks, and then in
/// the CUDA toolkit.
std::string nvrtc_version();

/// Compile CUDA C++, or find it in the cache. This needs no GPU and no driver.
std::string compile(const std::string& source, const CompileOptions& options,
                    const KernelCache& cache);

}  // namespace iron::device::cuda
