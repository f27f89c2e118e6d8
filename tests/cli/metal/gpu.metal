// What a GPU does differently from the host. Both must give the same results.
#include <metal_stdlib>
using namespace metal;

kernel void places(device uint* out, uint3 position [[thread_position_in_grid]],
                   uint3 grid [[threads_per_grid]], uint3 own [[thread_position_in_threadgroup]],
                   uint3 size [[threads_per_threadgroup]], uint3 groups [[threadgroups_per_grid]],
                   uint index [[thread_index_in_threadgroup]]) {
  out += ((position.z * grid.y + position.y) * grid.x + position.x) * 4;
  out[0] = index - ((own.z * size.y + own.y) * size.x + own.x);
  out[1] = size.x * size.y * size.z;
  out[2] = groups.x * groups.y * groups.z;
  out[3] += simd_sum(1);
}

// c += a b for 24 x 16 and 24 x 24, whose three rows and three turns leave products without a pair.
template <class In, class Out, bool Transposed>
kernel void product(const device In* a, const device In* b, device Out* c) {
  simdgroup_matrix<Out, 8> sums[3][2];
  for (int i = 0; i < 6; ++i) simdgroup_load(sums[i / 2][i % 2], c, 16, ulong2(i % 2, i / 2) * 8);
  for (int k = 0; k < 3; ++k) {
    simdgroup_matrix<In, 8> rows[3], columns[2];
    for (int i = 0; i < 3; ++i)
      simdgroup_load(rows[i], a, 24, (Transposed ? ulong2(i, k) : ulong2(k, i)) * 8, Transposed);
    for (int j = 0; j < 2; ++j)
      simdgroup_load(columns[j], b, 24, (Transposed ? ulong2(k, j) : ulong2(j, k)) * 8, Transposed);
    for (int i = 0; i < 6; ++i)
      simdgroup_multiply_accumulate(sums[i / 2][i % 2], rows[i / 2], columns[i % 2], sums[i / 2][i % 2]);
  }
  for (int i = 0; i < 6; ++i) simdgroup_store(sums[i / 2][i % 2], c, 16, ulong2(i % 2, i / 2) * 8);
}

#define PRODUCT(In, Out, Transposed)                          \
  template [[host_name(#In "_" #Out "_" #Transposed)]] kernel \
      decltype(product<In, Out, Transposed>) product<In, Out, Transposed>;

PRODUCT(half, float, false)
PRODUCT(half, half, true)
PRODUCT(bfloat, float, true)
PRODUCT(float, float, false)

// Floats that came from halves, as MLX's kernels have them, lose nothing on a tensor core.
kernel void widened_product(const device half2* in, device float2* out,
                            uint lane [[thread_index_in_simdgroup]]) {
  simdgroup_float8x8 a;
  a.thread_elements() = float2(in[lane]);
  out[lane] = (a * a).thread_elements();
}

// A half holds every byte, and not every short.
template <class T>
kernel void whole_product(const device T* in, device float2* out,
                          uint lane [[thread_index_in_simdgroup]]) {
  simdgroup_float8x8 a;
  a.thread_elements()[0] = in[2 * lane];
  a.thread_elements()[1] = in[2 * lane + 1];
  out[lane] = (a * a).thread_elements();
}
template [[host_name("char_product")]] kernel decltype(whole_product<char>) whole_product<char>;
template [[host_name("short_product")]] kernel decltype(whole_product<short>) whole_product<short>;

// It wants more registers than a group of 1,024 threads can have.
kernel void greedy(device float* data, constant uint& turns, uint i [[thread_position_in_grid]]) {
  float held[96];
  for (int k = 0; k < 96; ++k) held[k] = data[k * 1024 + i];
  for (uint turn = 0; turn < turns; ++turn)
    for (int k = 0; k < 96; ++k) held[k] += held[(k + 1) % 96];
  for (int k = 0; k < 96; ++k) data[k * 1024 + i] = held[k];
}

constant uint step_size [[function_constant(0)]];
constant uint primes[] = {2, 3, 5, 7};
constant uint4 multiples[] = {uint4(1, 2, 3, 4) * step_size, uint4(5, 6, 7, 8) * step_size};

// One pointer is to a table, a buffer, or a constant that is worked out for each thread.
kernel void tables(device uint* out, constant uint* given, uint i [[thread_position_in_grid]]) {
  constant uint* table = i < 4 ? primes : i < 8 ? given : (constant uint*)&multiples[i / 4 % 2];
  out[i] = table[i % 4];
}

kernel void two_pools(device uint* out, threadgroup uint* first, threadgroup uchar* second,
                      uint i [[thread_position_in_threadgroup]]) {
  threadgroup ushort own[3];
  own[i] = ushort(i + 1);
  first[i] = 10 * (i + 1);
  second[i] = uchar(100 + i);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = own[2 - i] + first[2 - i] + second[2 - i];
}

kernel void wide_copy(const device float4* in, device float4* out,
                      uint i [[thread_position_in_threadgroup]]) {
  threadgroup float4 tile[64];
  float4 held[4];
  for (uint k = 0; k < 4; ++k) held[k] = in[k * 64 + i];
  tile[i] = in[256 + i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint k = 0; k < 4; ++k) out[k * 64 + i] = held[3 - k] + tile[63 - i];
}

kernel void sums_in_step(device float* data, constant uint& n, uint i [[thread_position_in_grid]],
                         uint simd [[simdgroup_index_in_threadgroup]]) {
  if (i >= n) return;
  float x = simd_sum(data[i]);
  if (i % 2 == 0) data[i] = x;
  if (simd == 0) x = simd_max(x);
  data[n + i] = simd_min(x);
}

kernel void sums_apart(device float* data, uint i [[thread_position_in_grid]]) {
  data[i] = simd_min(i % 2 == 0 ? simd_sum(data[i]) : data[i]);
}

kernel void own_table(device int* out, uint i [[thread_position_in_grid]]) {
  const int primes[4] = {2, 3, 5, 7};
  const ushort4 masks[2] = {{1, 2, 4, 8}, {16, 32, 64, 128}};
  out[i] = primes[i % 4] * masks[i / 4][i % 4];
}

struct Eight {
  half values[8];
};

kernel void copy_rows(const device half* in, device half* out, constant uint& stride,
                      uint i [[thread_position_in_grid]]) {
  alignas(16) threadgroup half tile[32 * 8];
  *(threadgroup Eight*)(tile + i * 8) = *(const device Eight*)(in + i * stride);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint k = 0; k < 8; ++k) out[k * 32 + i] = tile[k * 32 + i];
}

kernel void far_end(device uint* data, device uint* out, uint i [[thread_position_in_grid]]) {
  const uint index = (1u << 30) - 8 + i;
  data[index] = i + 1;
  threadgroup_barrier(mem_flags::mem_device);
  out[i] = data[(1ul << 30) + 7 - i] + data[i];
}
