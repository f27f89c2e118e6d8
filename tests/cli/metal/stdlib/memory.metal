#include <metal_stdlib>
using namespace metal;

// Neither thread touches the other's components, and none of them is read.
kernel void share_a_vector(device float4* out, uint i [[thread_position_in_grid]]) {
  threadgroup float4 shared;
  if (i == 0) shared.wx = float2(4, 1);
  if (i == 1) shared.gb = float2(2, 3);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  float4 partial;
  partial.zx = shared.xy;
  threadgroup float3 padded[2];
  padded[i].xyz = shared.yzw;
  const float3 copied = padded[i];
  out[i] = float4(copied * 2, partial.xz.y);
}
