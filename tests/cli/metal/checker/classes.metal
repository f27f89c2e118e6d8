// The finer classes of findings.
#include <metal_stdlib>
using namespace metal;

#define THREAD uint t [[thread_position_in_grid]]
#define GROUP uint g [[threadgroup_position_in_grid]]

struct Pair { float a[4]; float b[4]; };
struct Packet { uint count; float items[1]; };

// run: 1 x 8 o=f32:8
kernel void leaves_its_member(device float* o, THREAD) {
  Pair p = {{1, 2, 3, 4}, {5, 6, 7, 8}};
  o[t] = p.a[t % 5];  // member-overrun
}

// run: 1 x 5 o=f32:64
kernel void leaves_its_row(device float (*o)[4], THREAD) {
  o[2 * t][t] = 1;  // member-overrun
}

// run: 1 x 3 o=f32:8
kernel void leaves_its_column(device float* o, THREAD) {
  float2x2 m(1);
  o[t] = m[0][t];  // member-overrun
}

// run: 1 x 4 o=f32:8
kernel void trailing_array(device Packet* o, THREAD) { o->items[t] = 1; }

// run: 1 x 8 o=f32:8
kernel void flat_on_purpose(device float* o, THREAD) {
  float rows[2][4] = {};
  thread float* flat = &rows[0][0];
  thread float* end = &rows[1][4];
  o[t] = flat[t] + (end - flat);
}

thread float* gone(uint t) {
  float a[2] = {1, float(t)};
  return a;
}

// run: 1 x 2 o=f32:2
kernel void dangles(device float* o, THREAD) {
  o[t] = gone(t)[1];  // dangling-pointer
}

// run: 2 x 64 o=u32:1
kernel void stores_one_value(device uint* o) {
  *o = 7;  // same-value-race
}

// run in order: 1 x 64 o=u32:1 --allow same-value-race,simdgroup-race
kernel void one_store_differs(device uint* o, THREAD) {
  *o = 7;
  if (t == 63) *o = 8;  // data-race
}

// run in order: 1 x 64 o=u32:64
kernel void lanes_exchange(device uint* o, THREAD) {
  if (t % 2) o[t] = 1;  // simdgroup-race
  else o[t] = o[t + 1];
}

// run in order: 1 x 64 o=u32:65 --allow simdgroup-race
kernel void lanes_hide_no_other_reader(device uint* o, THREAD) {
  if (t < 63) o[t] = o[64];
  else o[64] = 1;  // data-race
}

// run: 1 x 64
kernel void returns_early(THREAD) {
  if (t > 40) return;
  threadgroup_barrier(mem_flags::mem_none);  // returned-before-barrier
}

// run in order: 1 x 64 --allow returned-before-barrier
kernel void returning_hides_no_divergence(THREAD) {
  if (t == 0) return;
  for (uint i = 0; i < 2; ++i) {
    if (i == t / 32) threadgroup_barrier(mem_flags::mem_none);  // barrier-divergence
  }
}

void release(device atomic_uint* flag) {
  atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);
  atomic_fetch_add_explicit(flag, 1, memory_order_relaxed);
}

void acquire(device atomic_uint* flag) {
  while (!atomic_load_explicit(flag, memory_order_relaxed)) {}
  atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_device);
}

// run in order: 2 x 1 d=f32:2 flag=u32:1
kernel void incoherent(device float* d, device atomic_uint* flag, GROUP) {
  if (g == 0) d[0] = 1, release(flag);
  else acquire(flag), d[1] = d[0];  // missing-coherent
}

// run in order: 2 x 1 d=f32:2 flag=u32:1
kernel void is_coherent(coherent(device) device float* d, device atomic_uint* flag, GROUP) {
  if (g == 0) d[0] = 1, release(flag);
  else acquire(flag), d[1] = d[0];
}

// run in order: 3 x 1 d=f32:4 flag=u32:1
kernel void one_reader_is_unordered(coherent(device) device float* d, device atomic_uint* flag, GROUP) {
  if (g == 0) d[2] = d[0], release(flag);
  if (g == 1) d[1] = d[0];
  if (g == 2) acquire(flag), d[0] = 5;  // data-race
}

// run in order: 2 x 1 d=f32:2 flag=u32:1
kernel void write_after_many_barriers(coherent(device) device float* d, device atomic_uint* flag, GROUP) {
  for (int i = 0; i < 2000; ++i) threadgroup_barrier(mem_flags::mem_device);
  if (g == 0) release(flag), d[0] = 1;
  else acquire(flag), d[1] = d[0];  // data-race
}

// run: 1 x 1 --threadgroup-memory slots=12
kernel void odd_length(threadgroup float* slots) { slots[0] = 1; }  // threadgroup-length

// run: 1 x 1 o=f32:1
kernel void tests_a_nan(device float* o) {
  const float x = o[0] / o[0];
  o[0] = isnan(x) ? 0 : x;  // nan-test
}
