#pragma once

#include <iron/kernel.h>

#include <string>
#include <vector>

#include "runtime/cache.h"
#include "runtime/cuda/source_scan.h"

namespace iron::device::cuda {

/// `report` is what `ptxas -v` says as it makes the cubin
enum class Output : std::uint8_t { cubin, ptx, report };

struct CompileOptions {
  int capability = 90;  ///< 90 is sm_90
  Output output = Output::cubin;
  bool fast_math = false;
  bool contracts = false;
};

/// Load NVRTC and return its version, such as "13.0", or throw an `Error` that says how to get it
///
/// `IRON_NVRTC` names the library. Otherwise it is looked for where the loader looks, and then in
/// the CUDA toolkit.
std::string nvrtc_version();

/// Return the CUDA toolkit's maths as LLVM's bitcode, or an empty path
Path find_libdevice();

/// Compile CUDA C++, or find it in the cache. This needs no GPU and no driver.
std::string compile(const std::string& source, const CompileOptions& options,
                    const KernelCache& cache);

struct CompiledFile {
  std::string cubin;
  std::vector<std::string> symbols;
};

/// Do the same for a hand-written file with `appendix` after it, and find the symbols of
/// `addresses`
///
/// The cache is keyed by the text of every file in the tree. A tree that is not complete is
/// compiled each time.
CompiledFile compile(const detail::CudaSource& source, const SourceTree& tree,
                     const std::string& appendix, const std::vector<std::string>& addresses,
                     int capability, const KernelCache& cache);

}  // namespace iron::device::cuda
