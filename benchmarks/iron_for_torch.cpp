// Lets the Python benchmarks launch Iron's kernels on PyTorch's own tensors and stream.
#include <iron/iron.h>

#include <cstdio>
#include <map>

#include "kernel_timing/src/kernels.h"

using namespace iron;

IRON_KERNEL(guarded_exp, Tensor<T> input, Tensor<T> out, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(out[i], exp(load(input[i])));
  }
}

// Returns whether the launch was queued.
extern "C" bool launch_exp(const char* dtype_name, bool guarded, void* input, void* out,
                           std::size_t n, void* stream) try {
  static const Device device = Device::open("cuda");
  static std::map<std::pair<DType, bool>, CompiledKernel> kernels;
  const DType dtype = parse_dtype(dtype_name);
  const Grid grid = Grid::linear(n, 256);
  if (!kernels.contains({dtype, guarded})) {
    const Kernel kernel =
        guarded ? guarded_exp::kernel_ir_for(dtype) : plain_exp::kernel_ir_for(dtype);
    kernels.emplace(std::pair(dtype, guarded), device.compile(kernel, grid));
  }
  kernels.at({dtype, guarded})
      .launch(grid, {BufferView(input, n, dtype), BufferView(out, n, dtype), n}, Stream(stream));
  return true;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return false;
}

extern "C" bool launch_spin(unsigned rounds, void* input, void* out, std::size_t n,
                            void* stream) try {
  const Grid grid = Grid::linear(n, 256);
  static const CompiledKernel kernel = Device::open("cuda").compile(spin::kernel_ir_for(f32), grid);
  kernel.launch(grid, {BufferView(input, n, f32), BufferView(out, n, f32), rounds}, Stream(stream));
  return true;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return false;
}
