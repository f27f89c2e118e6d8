#include <metal_stdlib>
using namespace metal;

#define POSITION uint i [[thread_position_in_grid]]

kernel void fill(device int* out, constant int& value, POSITION) {
  out[i] = value + int(i);  // FILL
}

kernel void twice(device int* out, const device int* in, POSITION) {
  out[i] = 2 * in[i];  // TWICE
}

kernel void wide(device int4* out, POSITION) { out[i] = 1; }

kernel void reverse(device int* data, threadgroup int* held, constant bool& waits [[buffer(1)]],
                    uint i [[thread_index_in_threadgroup]], uint n [[threads_per_threadgroup]]) {
  held[i] = data[i];
  if (waits) threadgroup_barrier(mem_flags::mem_threadgroup);
  data[i] = held[n - 1 - i];  // REVERSE
}

constant int slope [[function_constant(3)]];
constant float2 scales [[function_constant(7)]];

kernel void special(device int* out, POSITION) { out[i] = int(i) * slope + int(scales.x * scales.y); }

kernel void shift(texture2d<float> in, texture2d<float, access::write> out, sampler how,
                  uint2 at [[thread_position_in_grid]]) {
  const float2 size(in.get_width(), in.get_height());
  const float4 texel = in.sample(how, (float2(at) + float2(1.5f, 0.5f)) / size);
  out.write(float4(texel.r, 0, 0, 1), at);  // SHIFT
}

struct Arguments {
  device int* out [[id(0)]];
  texture2d<uint> table [[id(1)]];
  int bias [[id(5)]];
};

kernel void indirect(constant Arguments& arguments, POSITION) {
  arguments.out[i] = int(arguments.table.read(uint2(i, 0)).x) + arguments.bias;  // INDIRECT
}

kernel void asserts(device int* out, POSITION) { assert(out[i] == 0); }
