#include <metal_stdlib>
using namespace metal;

#define LOCAL uint t [[thread_index_in_threadgroup]]
#define SYNC threadgroup_barrier(mem_flags::mem_threadgroup)

// run: 2 x 8 out=f32:16
kernel void read_and_discarded(device float* out, LOCAL, uint i [[thread_position_in_grid]]) {
  threadgroup float held[8];
  if (t < 4) held[t] = t;
  SYNC;
  const float value = held[t] * 2;
  out[i] = t < 4 ? value : 0;
}

// run: 1 x 8 out=f32:8
kernel void zero_times_undefined(device float* out, LOCAL) {
  threadgroup float held[8];
  if (t < 4) held[t] = t;
  SYNC;
  out[t] = held[t] * float(t < 4);  // uninitialized-read
}

// run: 1 x 8 out=f32:8
kernel void through_more_memory(device float* out, LOCAL) {
  threadgroup half first[8];
  threadgroup float second[8];
  if (t > 0) first[t] = 1;
  float own[2] = {};
  own[t % 2] = first[t];  // uninitialized-read
  second[t] = own[t % 2];
  SYNC;
  out[t] = second[7 - t];
}

// run: 2 x 1 out=u32:2
kernel void a_group_inherits_nothing(device uint* out, uint g [[threadgroup_position_in_grid]]) {
  threadgroup uint held;
  if (g == 0) held = 1;
  out[g] = held;  // uninitialized-read
}

// run: 1 x 8 out=u32:4
kernel void a_histogram_that_is_not_zeroed(device uint* out, LOCAL) {
  threadgroup atomic_uint bins[4];
  atomic_fetch_add_explicit(&bins[t % 4], 1, memory_order_relaxed);  // uninitialized-read
  SYNC;
  if (t < 4) out[t] = atomic_load_explicit(&bins[t], memory_order_relaxed);
}

// run: 1 x 1 out=u32:4
kernel void as_an_index(device uint* out) {
  threadgroup uint place;
  out[place] = 1;  // uninitialized-read
}

// run: 1 x 1 out=u32:4
kernel void as_a_condition(device uint* out) {
  threadgroup uint count;
  if (count > 2) out[0] = 1;  // uninitialized-read
}

// run: 1 x 4 x=f32:4 out=f32:4
kernel void an_accumulator(device const float* x, device float* out, LOCAL) {
  float sum;
  for (uint k = 0; k <= t; ++k) sum += x[k];
  out[t] = sum;  // uninitialized-read
}

// run: 1 x 4 out=f32:4
kernel void part_of_an_array(device float* out, LOCAL) {
  float own[4];
  for (uint k = 0; k < 3; ++k) own[k] = k;
  out[t] = own[t];  // uninitialized-read
}

struct Padded {
  uchar tag;
  float3 position;
  half weight;
};
struct Flags {
  uint low : 3;
  uint high : 29;
};

// run: 1 x 2 out=u8:96 points=f32:8 pairs=u32:4
kernel void padding_and_pieces_are_fine(device Padded* out, device float3* points, device uint* pairs, LOCAL) {
  Padded item;
  item.tag = 1;
  item.position = float3(t);
  item.weight = 2;
  out[t] = item;
  threadgroup float3 held[2];
  held[t].x = held[t].y = held[t].z = 1;
  points[t] = held[t];
  half2 pair;
  pair.x = 1;
  pair.y = t;
  pairs[t] = as_type<uint>(pair);
  Flags flags;
  flags.low = t;
  flags.high = 5;
  ((device Flags*)pairs)[2 + t] = flags;
}

// run: 1 x 32 out=u32:1
kernel void a_ladder_that_needs_only_its_own_lanes(device uint* out, LOCAL) {
  if (t >= 4) return;
  uint sum = t;
  sum += simd_shuffle_down(sum, 2);
  sum += simd_shuffle_down(sum, 1);
  if (t == 0) *out = sum;
}

// run: 1 x 48 out=u32:2
kernel void a_ladder_in_a_partial_simd_group(device uint* out, LOCAL) {
  uint sum = t;
  for (ushort gap = 16; gap > 0; gap /= 2) sum += simd_shuffle_down(sum, gap);  // inactive-lane
  if (t % 32 == 0) out[t / 32] = sum;
}

// run: 1 x 32 out=u32:32
kernel void a_broadcast_from_a_lane_that_left(device uint* out, LOCAL) {
  if (t > 0) out[t] = simd_broadcast(t, 0);  // inactive-lane
}

// run: 1 x 16 out=f32:64
kernel void a_matrix_with_half_the_lanes(device float* out) {
  simdgroup_store(make_filled_simdgroup_matrix<float, 8, 8>(1), out, 8);  // inactive-lane
}

// run: 1 x 32 out=f32:32
kernel void unwritten_rows_spoil_only_their_own_products(device float* out, LOCAL) {
  threadgroup float a[64];
  threadgroup float c[64];
  a[t] = 1;
  SYNC;
  simdgroup_float8x8 left;
  simdgroup_float8x8 product;
  simdgroup_load(left, a, 8);
  simdgroup_multiply(product, left, make_filled_simdgroup_matrix<float, 8, 8>(1));
  simdgroup_store(product, c, 8);
  SYNC;
  out[t] = c[t];
}

// run: 1 x 1 out=u32:1
kernel void a_few_of_its_bits(device uint* out) {
  threadgroup uint held;
  *out |= held & 7;  // uninitialized-read
}

// run: 1 x 8 out=u32:8
kernel void masked_by_an_integer_zero(device uint* out, LOCAL) {
  const uint above = simd_shuffle_down(t, 1);
  out[t] = (above & -uint(t < 7)) + above * uint(t < 7);
}
