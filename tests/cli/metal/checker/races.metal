#include <metal_stdlib>
using namespace metal;

#define LOCAL uint t [[thread_index_in_threadgroup]]
#define GLOBAL uint i [[thread_position_in_grid]]
#define GROUP uint g [[threadgroup_position_in_grid]]
#define FENCE(scope) atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, scope)

// run: 4 x 64 out=u8:256
kernel void neighbouring_bytes_are_apart(device uchar* out, GLOBAL) {
  threadgroup uchar held[64];
  held[i % 64] = 1;
  out[i] = held[i % 64];
}

// run: 4 x 64 out=u32:64
kernel void bytes_of_a_wider_buffer_are_apart(device uint* out, GLOBAL) {
  ((device uchar*)out)[i] += 1;
}

// run: 1 x 2 out=u32:2
kernel void one_byte_of_a_word(device uint* out, LOCAL) {
  if (t == 0) out[1] = 7;
  if (t == 1) ((device uchar*)out)[7] = 1;  // data-race
}

// run: 1 x 64 out=u32:64
kernel void write_after_many_reads(device uint* out, LOCAL) {
  threadgroup uint shared;
  if (t == 0) shared = 1;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[t] = shared;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  if (t == 63) shared = 2;  // data-race
}

// run: 1 x 32 out=u32:32
kernel void write_after_reads_of_one_simd_group(device uint* out, LOCAL) {
  threadgroup uint shared;
  if (t == 0) shared = 1;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  out[t] = shared;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  if (t == 31) shared = 2;
}

// run: 1 x 32 out=u32:32
kernel void lanes_are_not_in_lockstep(device uint* out, LOCAL) {
  threadgroup uint held[32];
  held[t] = simd_sum(t);
  const uint total = simd_sum(t + 1);
  out[t] = total + held[31 - t];  // data-race
}

// run: 2 x 64 out=u32:128 scratch=u32:128
kernel void device_needs_its_flag(device uint* out, device uint* scratch, GLOBAL) {
  scratch[i] = i;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = scratch[i ^ 63];  // data-race
}

// run: 2 x 64 out=u32:128 scratch=u32:128
kernel void device_with_its_flag(device uint* out, device uint* scratch, GLOBAL) {
  scratch[i] = i;
  threadgroup_barrier(mem_flags::mem_device);
  out[i] = scratch[i ^ 63];
}

// run: 1 x 64 out=u32:64
kernel void threadgroup_needs_its_flag(device uint* out, LOCAL) {
  threadgroup uint held[64];
  held[t] = t;
  threadgroup_barrier(mem_flags::mem_device);
  out[t] = held[63 - t];  // data-race
}

// run: 64 x 1 out=u32:65
kernel void no_barrier_orders_groups(device uint* out, GROUP) {
  const uint next = out[g + 1];
  threadgroup_barrier(mem_flags::mem_device);
  out[g] = next + 1;  // data-race
}

// run: 64 x 4 out=u32:256
kernel void read_by_all_and_written_by_the_last(device uint* out, GLOBAL) {
  if (i > 0) out[i] = out[0];
  threadgroup_barrier(mem_flags::mem_device);
  if (i == 255) out[0] = 1;  // data-race
}

// run: 8 x 8 out=u32:1
kernel void equal_values_race_too(device uint* out) {
  out[0] = 1;  // data-race
}

// run: 2 x 2 table=u32:4
kernel void const_cast_away(const device uint* table, GLOBAL) {
  device uint* writable[2] = {(device uint*)table, (device uint*)table + 1};
  *writable[i % 2] += 1;  // data-race
}

// run: 16 x 64 count=u32:1
kernel void atomics_do_not_race(device atomic_uint* count) {
  atomic_fetch_add_explicit(count, atomic_load_explicit(count, memory_order_relaxed) % 2, memory_order_relaxed);
}

// run: 8 x 1 count=u32:1
kernel void an_atomic_races_with_a_plain_write(device uint* count, GROUP) {
  if (g == 0) *count = 0;
  atomic_fetch_add_explicit((device atomic_uint*)count, 1, memory_order_relaxed);  // data-race
}

// run: 1 x 64 out=u32:64
kernel void a_load_in_an_untaken_branch_is_no_read(device uint* out, LOCAL) {
  threadgroup uint first;
  if (t == 0) first = 5;
  uint value = 0;
  if (t == 0) value = first;
  out[t] = value;
}

// run: 40 x 64 parts=u32:2560 done=u32:1 total=u32:1
kernel void the_last_group_sums(coherent(device) device uint* parts, device atomic_uint* done,
                                device uint* total, GLOBAL, LOCAL) {
  threadgroup bool is_last;
  parts[i] = 1;
  FENCE(thread_scope_device);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (t == 0) is_last = atomic_fetch_add_explicit(done, 1, memory_order_relaxed) == 39;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (!is_last || t != 5) return;
  FENCE(thread_scope_device);
  for (uint k = 0; k < 2560; ++k) *total += parts[k];
}

template <bool Releases, thread_scope Scope>
void pass_on(device uint* values, device atomic_uint* flags, uint g) {
  uint sum = 1;
  if (g > 0) {
    while (atomic_load_explicit(flags + g - 1, memory_order_relaxed) == 0) {
    }
    FENCE(Scope);
    sum += values[0];  // data-race in: no_release, too_narrow_a_fence
  }
  values[g] = sum;
  if (Releases) FENCE(Scope);
  atomic_store_explicit(flags + g, 1, memory_order_relaxed);
}

// run in order: 20 x 1 values=u32:20 flags=u32:20
kernel void a_chain_of_releases(coherent(device) device uint* values, device atomic_uint* flags, GROUP) {
  pass_on<true, thread_scope_device>(values, flags, g);
}

// run in order: 20 x 1 values=u32:20 flags=u32:20
kernel void no_release(device uint* values, device atomic_uint* flags, GROUP) {
  pass_on<false, thread_scope_device>(values, flags, g);
}

// run in order: 20 x 1 values=u32:20 flags=u32:20
kernel void too_narrow_a_fence(device uint* values, device atomic_uint* flags, GROUP) {
  pass_on<true, thread_scope_threadgroup>(values, flags, g);
}

// run: 1 x 64 out=u32:1 flag=u32:1 value=u32:1
kernel void waiting_for_a_later_thread(device uint* out, device atomic_uint* flag, device uint* value, LOCAL) {
  if (t == 0) {
    while (atomic_load_explicit(flag, memory_order_relaxed) == 0) {
    }
    FENCE(thread_scope_threadgroup);
    *out = *value;
  } else if (t == 63) {
    *value = 9;
    FENCE(thread_scope_threadgroup);
    atomic_store_explicit(flag, 1, memory_order_relaxed);
  }
}

// run: 8 x 8 out=u32:2
kernel void allowed_on_its_line(device uint* out) {
  out[0] = 1;  // iron: allow data-race
  // iron: allow misaligned, data-race
  out[1] = 1;
  // iron: allow data-race
  out[2] = 1;  // out-of-bounds
}

// run: 2 x 1 count=u32:2
kernel void an_atomic_read_and_a_plain_update(device uint* count, GROUP) {
  if (g == 0) count[1] = atomic_load_explicit((device atomic_uint*)count, memory_order_relaxed);
  if (g == 1) count[0] += 1;  // data-race
}
