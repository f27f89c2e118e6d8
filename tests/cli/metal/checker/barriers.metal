#include <metal_stdlib>
using namespace metal;

#define LOCAL uint t [[thread_index_in_threadgroup]]

// run: 1 x 64
kernel void one_in_each_branch(LOCAL) {
  if (t < 32) {
    threadgroup_barrier(mem_flags::mem_threadgroup);  // barrier-divergence
  } else {
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}

// run: 1 x 64
kernel void uneven_turns_of_a_loop(LOCAL) {
  for (uint k = t; k < 100; k += 64) threadgroup_barrier(mem_flags::mem_none);  // barrier-divergence
}

// run: 1 x 64
kernel void some_lanes_only(LOCAL) {
  if (t % 32 < 16) simdgroup_barrier(mem_flags::mem_threadgroup);  // barrier-divergence
}

// run: 1 x 80
kernel void some_simd_groups_only(LOCAL) {
  if (t >= 32) simdgroup_barrier(mem_flags::mem_threadgroup);
}

// run: 3 x 1024
kernel void whole_groups_may_leave(uint g [[threadgroup_position_in_grid]]) {
  if (g == 1) return;
  for (uint k = 0; k <= g; ++k) threadgroup_barrier(mem_flags::mem_threadgroup);
}

// run: 1 x 64
kernel void equally_often_in_different_turns(LOCAL) {
  for (uint turn = 0; turn < 4; ++turn) {
    if (t / 32 == turn % 2) threadgroup_barrier(mem_flags::mem_none);  // barrier-divergence
  }
}
