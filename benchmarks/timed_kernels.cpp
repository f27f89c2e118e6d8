// What versus_torch.py and versus_do_bench.py load.
#include "kernel_timing/src/kernels.h"

using namespace iron;

IRON_KERNEL(guarded_exp, Tensor<T> input, Tensor<T> out, Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(out[i], exp(load(input[i])));
  }
}
