#include <metal_stdlib>
using namespace metal;

constant float factor [[function_constant(0)]];

template <typename T>
kernel void scale(device const T* x, device T* out, constant uint& n,
                  uint i [[thread_position_in_grid]]) {
  if (i < n) out[i] = T(x[i] * factor);
}
template [[host_name("scale_f32")]] kernel void scale<float>(device const float*, device float*,
                                                             constant uint&, uint);
template [[host_name("scale_half")]] kernel void scale<half>(device const half*, device half*,
                                                             constant uint&, uint);

kernel void reverse(device float* x, threadgroup float* tile, constant bool& is_fenced,
                    uint i [[thread_position_in_grid]]) {
  tile[i] = x[i];
  if (is_fenced) threadgroup_barrier(mem_flags::mem_threadgroup);
  x[i] = tile[63 - i];
}

struct Line {
  float slope;
  float offset;
};

kernel void line(device float* x, constant Line& by, uint i [[thread_position_in_grid]]) {
  x[i] = by.slope * x[i] + by.offset;
}

kernel void look_up(texture2d<float> image, sampler how, device float* out) {
  out[0] = image.sample(how, float2(1.0f, 0.5f)).r;
}

kernel void tally(device const uint* bins, device atomic_uint* counts, device const uint* others,
                  constant bool& takes_others, uint i [[thread_position_in_grid]],
                  uint own [[thread_index_in_threadgroup]]) {
  threadgroup uint staged[64];
  staged[own] = (takes_others ? others : bins)[i];
  atomic_fetch_add_explicit(&counts[staged[own]], 1, memory_order_relaxed);
}
