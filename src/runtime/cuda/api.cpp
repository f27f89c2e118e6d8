// iron/cuda.h.
#include <iron/cuda.h>

#include "support/text.h"

namespace iron {

CudaKernel::CudaKernel(std::string file, std::string function)
    : Kernel(detail::CudaSource{std::move(file), std::move(function)}) {}

CudaKernel CudaKernel::include(std::string folder) const {
  detail::CudaSource changed = *detail::Access::cuda_source(*this);
  changed.include.push_back(std::move(folder));
  return CudaKernel(std::move(changed));
}

CudaKernel CudaKernel::define(std::string_view name, std::string_view value) const {
  detail::CudaSource changed = *detail::Access::cuda_source(*this);
  const bool has_value = name.find('=') != std::string_view::npos;
  changed.defines.push_back(has_value ? std::string(name) : formatted("{}={}", name, value));
  return CudaKernel(std::move(changed));
}

CudaKernel CudaKernel::fast_math(bool enabled) const {
  detail::CudaSource changed = *detail::Access::cuda_source(*this);
  changed.fast_math = enabled;
  return CudaKernel(std::move(changed));
}

}  // namespace iron
