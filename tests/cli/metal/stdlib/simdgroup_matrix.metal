#include <metal_stdlib>
using namespace metal;

// `source` has 20 columns, and `out` is four matrices.
kernel void multiply(device const half* source, device float* out,
                     uint lane [[thread_index_in_simdgroup]]) {
  simdgroup_half8x8 a, b;
  simdgroup_load(a, source, 20);
  simdgroup_load(b, source, 20, ulong2(9, 5), true);

  simdgroup_float8x8 sum = make_filled_simdgroup_matrix<float, 8>(3);
  simdgroup_multiply_accumulate(sum, a, b, sum);
  simdgroup_store(sum, out);
  simdgroup_store(sum * simdgroup_float8x8(2), out, 8, ulong2(0, 8), true);

  threadgroup float staged[64];
  simdgroup_multiply(sum, a, b);
  simdgroup_store(sum, staged);
  simdgroup_barrier(mem_flags::mem_threadgroup);
  out[128 + lane] = staged[lane];
  out[160 + lane] = staged[32 + lane];

  simdgroup_float8x8 numbered;
  numbered.thread_elements()[0] = 2 * lane;
  numbered.thread_elements()[1] = 2 * lane + 1;
  simdgroup_store(numbered, out + 192);
}
