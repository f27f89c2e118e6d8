// Hand-written CUDA kernels, in `.cu` files.
#pragma once

#include <iron/kernel.h>

#include <string>
#include <string_view>
#include <utility>

namespace iron {

/// A `__global__` function in a file, which NVRTC compiles. Each builder call returns a copy.
///
/// ```cpp
/// const CudaKernel scale = cuda_kernel("cuda/scale.cu", "scale<float, 4>").fast_math();
/// ```
class IRON_API CudaKernel : public Kernel {
 public:
  CudaKernel(std::string file, std::string function);

  /// Search a folder for headers, after the file's own and before the CUDA toolkit's
  [[nodiscard]] CudaKernel include(std::string folder) const;

  /// Define a macro
  [[nodiscard]] CudaKernel define(std::string_view name, std::string_view value = "1") const;

  /// Compile as `nvcc --use_fast_math` does
  [[nodiscard]] CudaKernel fast_math(bool enabled = true) const;

 private:
  explicit CudaKernel(detail::CudaSource source) : Kernel(std::move(source)) {}
};

/// Name a kernel as C++ does, such as "scale" or "ops::scale<float, 4>"
///
/// A relative path starts at the project's root, or outside a project at the current folder. The
/// file is read when the kernel is compiled.
inline CudaKernel cuda_kernel(std::string file, std::string function) {
  return {std::move(file), std::move(function)};
}

}  // namespace iron
