// Compiling a hand-written kernel, and learning what it takes. This needs no GPU.
#pragma once

#include <iron/const_value.h>
#include <iron/kernel.h>

#include <optional>
#include <string>
#include <vector>

#include "runtime/cache.h"

namespace iron::device::cuda {

/// What one argument of a launch sets: a parameter, or a field of one that is a struct
struct Input {
  std::string name;    ///< Such as "x" or "args.n". It is the index if the source shows no name.
  unsigned parameter;  ///< Which parameter it is, or is in
  std::size_t offset;  ///< Within that parameter
  std::size_t bytes;
  std::optional<DType> dtype;  ///< Of the number or of what is pointed to, if Iron has that type
  bool is_pointer;
  bool is_const;  ///< Whether what it points to is
};

struct FileKernel {
  std::string name;
  std::string cubin;
  std::string symbol;
  std::vector<std::size_t> parameter_bytes;
  std::vector<Input> inputs;
};

/// Compile a kernel, or find it in the cache. Throws an `Error` with NVRTC's words if it is
/// refused.
///
/// A struct has an input for each of its fields that `constants` names.
FileKernel compile_file(const detail::CudaSource& source, const Constants& constants,
                        int capability, const KernelCache& cache);

}  // namespace iron::device::cuda
