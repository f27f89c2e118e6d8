#include <algorithm>

#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Atomics);

constexpr std::size_t threads = 4096;

IRON_KERNEL_T(statistics, (f32, i32, u32, i64, u64), Tensor<T> totals, Tensor<T> tickets) {
  const auto x = cast<T>(program_id<0>());
  store(tickets[program_id<0>()], atomic_add(totals[0], 1));
  atomic_sub(totals[1], 2);
  atomic_max(totals[2], x);
  atomic_min(totals[3], x + 5);
  atomic_store(totals[4], 77);
  Value<T> seen = atomic_load(totals[5]);
  IRON_WHILE (true) {
    const auto found = atomic_compare_exchange(totals[5], seen, seen + 3);
    IRON_IF(found == seen) {
      IRON_BREAK;
    }
    seen = found;
  }
}

TEST_P(Atomics, ReturnTheOldValueAndLoseNoUpdate) {
  for (const DType dtype : {f32, i32, u32, i64, u64}) {
    if (is_metal() && size_of(dtype) == 8) continue;
    const Buffer totals = filled({0, 10000, 0, 9999, 0, 0}, dtype);
    const Buffer tickets = zeros(threads, dtype);
    run(statistics::kernel_ir_for(dtype), Grid::linear(threads, 64), {totals, tickets});
    EXPECT_EQ(totals.values(),
              (Numbers{threads, 10000 - (2 * threads), threads - 1, 5, 77, 3 * threads}))
        << to_string(dtype);
    Numbers taken = tickets.values();
    std::ranges::sort(taken);
    EXPECT_EQ(taken, counting(threads));
  }
}

IRON_KERNEL_T(bitwise, (u32, i64), Tensor<T> words) {
  const auto bit = cast<T>(1) << cast<T>(program_id<0>());
  atomic_or(words[0], bit);
  atomic_and(words[1], ~bit);
  atomic_xor(words[2], bit);
  atomic_add(words[4], atomic_exchange(words[3], 1));
}

TEST_P(Atomics, BitwiseOnesAndExchangeWork) {
  for (const DType dtype : {u32, i64}) {
    if (is_metal() && size_of(dtype) == 8) continue;
    const Buffer words = filled({0x100, 0xFFF, 0xF0F, 50, 0}, dtype);
    run(bitwise::kernel_ir_for(dtype), Grid::linear(8, 2), {words});
    EXPECT_EQ(words.values(), (Numbers{0x1FF, 0xF00, 0xFF0, 1, 57}));
  }
}

IRON_KERNEL_T(histogram, (u32, f32), Tensor<T> counts) {
  const auto bins = shared<T>(7);
  const auto i = local_id<0>();
  store(bins[i], 0, i < 7);
  barrier();
  atomic_add(bins[program_id<0>() % 7], 1);
  barrier();
  IRON_IF(i < 7) {
    atomic_add(counts[i], load(bins[i]));
  }
}

TEST_P(Atomics, WorkOnSharedMemory) {
  for (const DType dtype : {u32, f32}) {
    const Buffer counts = zeros(7, dtype);
    run(histogram::kernel_ir_for(dtype), Grid::linear(7000, 100), {counts});
    EXPECT_EQ(counts.values(), Numbers(7, 1000));
  }
}

// Each group takes a turn, waits for the one before, and adds to what that one stored plainly.
IRON_KERNEL_T(relay, (u32), Tensor<T> turns, Tensor<T> ready, Tensor<T> sums) {
  const auto turn = atomic_add(turns[0], 1);
  IRON_WHILE (atomic_load(ready[turn], MemoryOrder::acquire) == 0) {
  }
  store(sums[turn + 1], load(sums[turn]) + turn);
  atomic_store(ready[turn + 1], 1, MemoryOrder::release);
}

TEST_P(Atomics, AcquireAndReleaseOrderPlainAccessesBetweenGroups) {
  constexpr std::size_t groups = 500;
  const Buffer sums = zeros(groups + 1, u32);
  const Buffer ready = filled(tabulate(groups + 1, [](std::size_t i) { return i == 0; }), u32);
  run(relay::kernel_ir_for(u32), Grid::groups(groups, 1), {zeros(1, u32), ready, sums});
  EXPECT_EQ(sums.values(), tabulate(groups + 1, [](std::size_t i) { return ((i * i) - i) / 2; }));
}

}  // namespace
}  // namespace iron::testing
