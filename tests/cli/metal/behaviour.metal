#include <metal_stdlib>
using namespace metal;

// Lane t takes t % 4 + 1 turns, and skips the odd ones if it is odd.
kernel void turns(device uint* out, uint t [[thread_index_in_simdgroup]]) {
  uint seen = 0;
  uint turn = 0;
  while (turn <= t % 4) {
    if (turn++ % 2 == 1 && t % 2 == 1) continue;
    seen = seen * 100 + simd_sum(1u);
  }
  out[t] = seen * 100 + simd_sum(1u);
}

kernel void edges(device const int* x, device int* out) {
  const int zero = x[0];
  const int lowest = x[1];
  out[0] = 1 << (zero + 33);
  out[1] = (7 / zero) * zero + (7 % zero) * zero;
  out[2] = lowest / (zero - 1);
  out[3] = lowest - 1 < lowest;
  out[4] = int(1e20f + zero);
  out[5] = int(NAN + zero);
  out[6] = clz(zero);
}

kernel void tickets(device atomic_uint* next, device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
}

kernel void relay(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i + 1] = out[i] + 1;
}

kernel void endless(device uint* out) {
  while (*out == 0) {  // ENDLESS
  }
}

kernel void deadlock(device atomic_uint* flag, uint t [[thread_index_in_threadgroup]]) {
  while (atomic_load_explicit(flag, memory_order_relaxed) == 0) threadgroup_barrier(mem_flags::mem_none);
}

kernel void talkative(uint i [[thread_position_in_grid]]) {
  os_log_default.log("%u: %5.2f %v2d %#x 100%% %s", i, 0.5f, int2(-1, 2), 255);
  assert(i < 3);  // ASSERTS
}

inline float neighbour(threadgroup float (&tile)[4][8], uint2 p) {
  return tile[p.y + 1][p.x];  // NEIGHBOUR
}

kernel void described(device float* out, uint2 p [[thread_position_in_threadgroup]]) {
  threadgroup float tile[4][8];
  tile[p.y][p.x] = 1;  // TILE
  out[p.y * 8 + p.x] = neighbour(tile, p) > 0;  // CALLS
}

kernel void off_alignment(device char* out) {
  *(device float4*)(out + 8) = *(device float4*)(out + 24) * 2;
}

kernel void word_of_bytes(device char* out) {
  *(device uint*)out = 1;
}

inline uint count_on_turn(uint chosen) {
  for (uint turn = 0;; ++turn) {
    if (turn == chosen) return simd_sum(1u);
  }
}

// Each of a lane's four results counts the lanes that were with it.
kernel void exits(device uint4* out, uint t [[thread_index_in_simdgroup]]) {
  uint4 counts = 0;
  for (uint turn = 0; turn < 4; ++turn) {
    if (turn == t % 4) {
      counts.x = simd_sum(1u);
      break;
    }
  }
  counts.y = count_on_turn(t % 2);
  uint turn = 0;
  while (true) {
    if (turn++ < t % 8) continue;
    counts.z = simd_sum(1u);
    break;
  }
  for (uint i = t; i < 40; i += 32) counts.w = quad_min(1u);
  counts.w = simd_sum(counts.w);
  if (t < 32) out[t] = counts;
}

kernel void endless_in_step(device uint* out) {
  while (*out == 0) threadgroup_barrier(mem_flags::mem_none);
}

kernel void same_buffer(const device uint* x, const device uint* other, device uint* out) {
  *out = x == other;
}
