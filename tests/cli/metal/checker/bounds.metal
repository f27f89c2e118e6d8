#include <metal_stdlib>
using namespace metal;

#define GLOBAL uint i [[thread_position_in_grid]]

// run: 1 x 4 out=u32:4 other=u32:4096
kernel void before_the_start(device uint* out, device uint* other, GLOBAL) {
  other[i] = out[int(i) - 1];  // out-of-bounds
}

// run: 1 x 1 out=u32:4 other=u32:4
kernel void into_another_buffer(device uint* out, device uint* other) {
  out[(other - out) / 2] = 1;  // out-of-bounds
}

// run: 1 x 2 out=f32:6
kernel void half_of_a_vector(device float4* out, GLOBAL) {
  out[i] = float4(1);  // out-of-bounds
}

// run: 1 x 64 out=u32:1
kernel void wild_pointers(device uint* out, GLOBAL) {
  *(device uint*)(0x7F0000001000 << (i % 16)) = *out;  // out-of-bounds
  *(device uint*)nullptr = 1;  // out-of-bounds
}

// run: 1 x 8 out=u32:8
kernel void a_threads_own_array(device uint* out, GLOBAL) {
  uint own[4] = {1, 2, 3, 4};
  own[i] = 5;  // out-of-bounds
  out[i] = own[i % 4];
}

constant uint primes[3] = {2, 3, 5};

// run: 1 x 4 out=u32:4
kernel void a_constant_table(device uint* out, GLOBAL) {
  out[i] = primes[i];  // out-of-bounds
}

// run: 1 x 8 out=u32:8 --threadgroup-memory held=16
kernel void dynamic_threadgroup_memory(device uint* out, threadgroup uint* held, GLOBAL) {
  threadgroup uint after[8];
  after[i] = i;
  held[i] = after[i];  // out-of-bounds
  out[i] = after[i];
}

struct Cursor {
  device uint* places[2];
  void put(uint k) { places[k % 2][k] = k; }  // out-of-bounds in: a_pointer_kept_in_memory
};

// run: 1 x 8 big=u32:8 small=u32:4
kernel void a_pointer_kept_in_memory(device uint* big, device uint* small, GLOBAL) {
  Cursor cursor{{big, small}};
  cursor.put(i);
}

struct Block {
  uint words[64];
};

// run: 1 x 2 from=u32:128 to=u32:127
kernel void a_whole_struct(device const Block* from, device Block* to, GLOBAL) {
  to[i] = from[i];  // out-of-bounds
}

// run: 1 x 4 out=u32:4
kernel void a_pointer_may_stray_if_it_comes_back(device uint* out, GLOBAL) {
  device uint* far = out + 1000000;
  for (device uint* p = far - 1000000 + i; p < out + 4; p += 4) *p = 1;
}

// run: 1 x 2 out=u32:4
kernel void an_atomic_off_its_alignment(device uchar* out, GLOBAL) {
  atomic_fetch_add_explicit((device atomic_uint*)(out + 2 * i), 1, memory_order_relaxed);  // misaligned
}

// run: 1 x 2 out=f32:8
kernel void packed_vectors_need_less_alignment(device float* out, GLOBAL) {
  *(device packed_float3*)(out + 3 * i + 1) = packed_float3(1);
}

// run: 1 x 1 out=f32:2
kernel void threadgroup_vectors(device float2* out) {
  threadgroup float held[4];
  *(threadgroup float2*)(held + 1) = float2(1);  // misaligned
  out[0] = float2(held[1], held[2]);
}

// run: 1 x 64 out=u32:1
[[max_total_threads_per_threadgroup(32)]] kernel void too_many_threads(device uint* out) {}  // limit

// run: 1 x 1 out=u32:1 --threadgroup-memory more=16400
kernel void static_and_dynamic_add_up(device uint* out, threadgroup uint* more) {  // limit
  threadgroup uint held[4096];
  held[*out] = more[0] = 1;
}

// run: 1 x 1 out=u32:1 --threadgroup-memory more=16384
kernel void exactly_the_limit(device uint* out, threadgroup uint* more) {
  threadgroup uint held[4096];
  held[*out] = more[0] = 1;
}

void put_third(thread uint* p) { p[2] = 1; }  // out-of-bounds in: constant_indices

// run: 1 x 1 out=u32:1
kernel void constant_indices(device uint* out) {
  uint own[2] = {};
  own[2] = 2;  // out-of-bounds
  uint other[2] = {};
  put_third(other);
  *out = own[0] + other[0] + primes[3];  // out-of-bounds
}

// run: 1 x 1 out=u32:1 other=u32:1
kernel void a_power_of_two_away(device uint* out, device uint* other) {
  out[(1ul << 46) + *other] = 1;  // out-of-bounds
}
