#include "runtime/cuda/metal/compile.h"

#include "runtime/cuda/nvrtc.h"

namespace iron::runtime::cuda {
namespace {

CompiledMetal compile(abi::MetalRequest request, int capability, const KernelCache& cache) {
  request.capability = static_cast<unsigned>(capability);
  request.libdevice = find_libdevice();
  return compile_metal(request, cache);
}

}  // namespace

CompiledMetal compile_for_gpu(const detail::MetalSource& source, const Constants& constants,
                              int capability, const KernelCache& cache) {
  return compile(metal_request(abi::MetalTask::ptx, source, constants), capability, cache);
}

CompiledMetal compile_for_gpu(const emit::Source& msl, int capability, const KernelCache& cache) {
  return compile(metal_request(abi::MetalTask::ptx, msl), capability, cache);
}

}  // namespace iron::runtime::cuda
