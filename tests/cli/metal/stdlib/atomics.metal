#include <metal_stdlib>
using namespace metal;

constant constexpr memory_order relaxed = memory_order_relaxed;

kernel void combine(device const int* values, device atomic_int* ints,
                    volatile device atomic_uint* uints, device atomic<float>* floats,
                    device atomic_ulong* longs, device uint* tickets,
                    uint i [[thread_position_in_grid]]) {
  threadgroup atomic_uint next;
  threadgroup atomic_bool taken;
  if (i == 0) {
    atomic_store_explicit(&next, 0, relaxed);
    atomic_store_explicit(&taken, false, relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);
  tickets[i] = atomic_fetch_add_explicit(&next, 1, relaxed);

  const int value = values[i];
  atomic_fetch_add_explicit(&ints[0], value, relaxed);
  atomic_fetch_sub_explicit(&ints[1], value, relaxed);
  atomic_fetch_min_explicit(&ints[2], value, relaxed);
  atomic_fetch_max_explicit(&ints[3], value, relaxed);
  atomic_fetch_add_explicit(&ints[4], !atomic_exchange_explicit(&taken, true, relaxed), relaxed);
  atomic_fetch_add_explicit(&ints[5], atomic_exchange_explicit(&ints[6], value, relaxed), relaxed);

  atomic_fetch_and_explicit(&uints[0], value | 0x5a, relaxed);
  atomic_fetch_or_explicit(&uints[1], value & 0xa5, relaxed);
  atomic_fetch_xor_explicit(&uints[2], value, relaxed);
  atomic_fetch_max_explicit(&uints[3], value, relaxed);
  atomic_fetch_min_explicit(&uints[4], value, relaxed);

  atomic_fetch_add_explicit(&floats[0], value / 2.0, relaxed);
  atomic_fetch_sub_explicit(&floats[1], value, relaxed);
  float seen = 0;
  while (!atomic_compare_exchange_weak_explicit(&floats[2], &seen, seen + abs(value), relaxed,
                                                relaxed)) {
  }

  atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst, thread_scope_threadgroup);
  atomic_min_explicit(&longs[0], ulong(value) << 32, relaxed);
  atomic_max_explicit(&longs[1], ulong(value) << 32, relaxed);
}
