// Kernels that take each kind of parameter, and a few with faults.
#include <metal_stdlib>
using namespace metal;

#define POSITION uint i [[thread_position_in_grid]]

kernel void scale(device const float* x [[buffer(0)]],
                  device float* out [[buffer(1)]],
                  constant float& factor [[buffer(2)]], POSITION) {
  out[i] = x[i] * factor;
}

template <typename T>
kernel void twice(device T* data [[buffer(0)]], POSITION) {
  data[i] = data[i] + data[i];
}
template [[host_name("twice_bfloat")]] kernel decltype(twice<bfloat>) twice<bfloat>;
template [[host_name("twice_float4")]] kernel decltype(twice<float4>) twice<float4>;
template [[host_name("twice_int")]] kernel decltype(twice<int>) twice<int>;
template [[host_name("twice_uint2")]] kernel decltype(twice<uint2>) twice<uint2>;

kernel void copy_bytes(device const uchar* from, device void* to, POSITION) {
  ((device uchar*)to)[i] = from[i];
}

struct Arguments {
  char tag;
  ulong strides[3];
  struct {
    half weight;
  } inner;
  int2 corner;
};

kernel void fields(constant Arguments& args [[buffer(0)]],
                   constant uint3& size [[buffer(1)]],
                   constant int* list [[buffer(2)]],
                   device long* out [[buffer(3)]]) {
  out[0] = args.tag;
  out[1] = args.strides[2];
  out[2] = long(args.inner.weight * 4);
  out[3] = args.corner.y;
  out[4] = size.z;
  out[5] = list[3];
}

constant bool has_bias [[function_constant(3)]];
constant int2 steps [[function_constant(7)]];

kernel void special(device int* out [[buffer(0)]],
                    constant int& base [[buffer(1)]],
                    device const int* bias [[buffer(3), function_constant(has_bias)]]) {
  out[0] = base + steps.x * steps.y + (has_bias ? bias[0] : 0);
}

kernel void reverse(device int* data [[buffer(0)]],
                    threadgroup int* held [[threadgroup(0)]],
                    uint width [[threads_per_threadgroup]], POSITION) {
  held[i] = data[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  data[i] = held[width - 1 - i];
}

kernel void shift(texture2d<float> picture [[texture(0)]],
                  texture2d<float, access::write> shifted [[texture(1)]],
                  sampler how [[sampler(0)]], uint2 at [[thread_position_in_grid]]) {
  const float2 size = float2(picture.get_width(), picture.get_height());
  shifted.write(picture.sample(how, (float2(at) + float2(1.5f, 0.5f)) / size), at);
}

kernel void racy(device uint* out, POSITION) {
  out[0] = i;  // RACE
}

kernel void accumulate(device float* out, POSITION) {
  out[i] += 1;  // READS
}

kernel void endless(device volatile uint* out) {
  while (out[0] == 0) {}  // SPINS
}

kernel void asserts(device uint* out, POSITION) {
  assert(i < 3);  // ASSERTS
  out[i] = i;
}

kernel void tickets(device atomic_uint* next, device uint* out, POSITION) {
  out[i] = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
}
