#include "runtime/cuda/metal/compile.h"

#include "runtime/cuda/nvrtc.h"

namespace iron::device::cuda {
namespace {

CompiledMetal compile(abi::MetalRequest request, int capability, const CodeStore& store) {
  request.capability = static_cast<unsigned>(capability);
  return store.get_metal(request, [&](const KernelCache& cache) {
    abi::MetalRequest linked = request;
    linked.libdevice = find_libdevice();
    return compile_metal(std::move(linked), cache);
  });
}

}  // namespace

CompiledMetal compile_for_gpu(const detail::MetalSource& source, const Constants& constants,
                              int capability, const CodeStore& store) {
  return compile(metal_request(abi::MetalTask::ptx, source, constants), capability, store);
}

CompiledMetal compile_for_gpu(const emit::Source& msl, int capability, const CodeStore& store) {
  return compile(metal_request(abi::MetalTask::ptx, msl), capability, store);
}

}  // namespace iron::device::cuda
