// The kernels that the OpenCL peers run.
#pragma once

inline constexpr const char* opencl_source = R"(
kernel void elementwise_exp(global const float* restrict x, global float* restrict out, uint n) {
  const size_t i = get_global_id(0);
  out[i] = exp(x[i]);
}

kernel void tree_norm(global const float* restrict x, global float* restrict out, uint n) {
  local float tree[256];
  const uint row = get_group_id(0) * n;
  const uint t = get_local_id(0);
  float squares = 0;
  for (uint i = t; i < n; i += 256) squares += x[row + i] * x[row + i];
  tree[t] = squares;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint width = 128; width > 0; width /= 2) {
    if (t < width) tree[t] += tree[t + width];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const float scale = rsqrt(tree[0] / n + 1e-6f);
  for (uint i = t; i < n; i += 256) out[row + i] = x[row + i] * scale;
}
)";
