// Hand-written rivals for sources/rivals.cpp.
#include <cstdint>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include "offset.cuh"

extern "C" __global__ void by_name(float* __restrict__ out, double by, const float* __restrict__ x) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i] * by + OFFSET;
}

namespace ops {
template <class T>
__global__ void __launch_bounds__(256) by_index(const T* a, T* b, float c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  b[i] = a[i] * c;
}
}  // namespace ops

struct Args {
  char unused;
  __half by;
  int64_t sizes[2];
};

__global__ void with_struct(const float* x, Args args, float* out) {
  extern __shared__ float staged[];
  const int local = threadIdx.y * blockDim.x + threadIdx.x;
  const int i = blockIdx.x * 64 + local;
  staged[20000 + local] = x[i];
  __syncthreads();
  if (i < args.sizes[1]) out[i] = staged[20000 + local] * __half2float(args.by);
}
