#include <algorithm>
#include <bit>

#include <cmath>

#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Collectives);

IRON_KERNEL_T(reduce_group, (f32, f16, i64, u8), Tensor<T> in, Tensor<T> out) {
  const auto x = load(in[program_id<0>()]);
  store<3>(out[3 * program_id<0>()], Pack<T, 3>{group_sum(x), group_max(x), group_min(x)});
}

// The order that the manual promises: neighbours first, then pairs of pairs.
float pairwise_sum(std::span<const double> values) {
  if (values.size() == 1) return static_cast<float>(values[0]);
  const std::size_t half = std::bit_ceil(values.size()) / 2;
  return pairwise_sum(values.first(half)) + pairwise_sum(values.subspan(half));
}

TEST_P(Collectives, AGroupSumHasTheSameBitsOnEveryDeviceAtAnyGroupSize) {
  for (const std::size_t size : {1U, 5U, 32U, 33U, 96U, 1000U, 1024U}) {
    const std::size_t n = (2 * size) + (size / 3);
    const Buffer in = filled(tabulate(n, [](std::size_t i) { return std::sin(i) * 1000; }), f32);
    const Buffer out = zeros(3 * n, f32);
    run(reduce_group::kernel_ir_for(f32),
        size % 32 == 0 ? Grid::linear(2 * size, size) : Grid::threads(n, size), {in, out});
    const Numbers values = in.values();
    const Numbers got = out.values();
    for (std::size_t i = 0; i < (size % 32 == 0 ? 2 * size : n); ++i) {
      const auto group =
          std::span(values).subspan(i / size * size, std::min(size, n - (i / size * size)));
      ASSERT_EQ(got[3 * i], pairwise_sum(group)) << "thread " << i << " in groups of " << size;
      ASSERT_EQ(got[(3 * i) + 1], std::ranges::max(group));
      ASSERT_EQ(got[(3 * i) + 2], std::ranges::min(group));
    }
  }
}

TEST_P(Collectives, HalvesAccumulateInF32AndIntegersWrap) {
  const auto total = [](double first, double rest, DType dtype) {
    Numbers values(101, rest);
    values[0] = first;
    const Buffer out = zeros(303, dtype);
    run(reduce_group::kernel_ir_for(dtype), Grid::linear(101, 101), {filled(values, dtype), out});
    return out.values()[300];
  };
  EXPECT_EQ(total(2048, 0.5, f16), 2098);
  EXPECT_EQ(total(200, 1, u8), 44);
  EXPECT_EQ(total(-0x1p40, 0x1p32, i64), -156 * 0x1p32);
}

IRON_KERNEL_T(exchange, (f32, bf16, u64), Tensor<T> out) {
  const auto x = cast<T>(local_id<0>());
  store<5>(out[5 * local_id<0>()],
           Pack<T, 5>{simd_shuffle_xor(x, 5), simd_shuffle_up(x, 3), simd_shuffle_down(x, 3),
                      simd_broadcast(x, 9), simd_shuffle(x, 63 - lane_id())});
}

TEST_P(Collectives, ShufflesStayWithin32Lanes) {
  Numbers want;
  for (unsigned i = 0; i < 64; ++i) {
    for (const unsigned from :
         {i ^ 5U, i % 32 < 3 ? i : i - 3, i % 32 > 28 ? i : i + 3, (i & 32U) + 9, i ^ 31U})
      want.push_back(from);
  }
  for (const DType dtype : {f32, bf16, u64}) {
    const Buffer out = zeros(want.size(), dtype);
    run(exchange::kernel_ir_for(dtype), Grid::linear(64, 64), {out});
    EXPECT_EQ(out.values(), want) << to_string(dtype);
  }
}

IRON_KERNEL_T(among_active, (f32, i64), Tensor<T> out) {
  const auto i = local_id<0>();
  IRON_IF(i % 10 == 1) {
    const auto x = cast<T>(i);
    store<8>(out[8 * (i / 10)],
             Pack<T, 8>{simd_sum(x), simd_product(x), simd_max(x), simd_min(x),
                        simd_prefix_exclusive_sum(x), simd_prefix_inclusive_sum(x),
                        cast<T>(simd_any(i == 11)), cast<T>(simd_all(i > 5))});
  }
}

TEST_P(Collectives, OnlyActiveLanesTakePart) {
  for (const DType dtype : {f32, i64}) {
    const Buffer out = zeros(48, dtype);
    run(among_active::kernel_ir_for(dtype), Grid::linear(55, 55), {out});
    EXPECT_EQ(out.values(), (Numbers{64, 7161, 31, 1,  0,  1,  1, 0,  //
                                     64, 7161, 31, 1,  1,  12, 1, 0,  //
                                     64, 7161, 31, 1,  12, 33, 1, 0,  //
                                     64, 7161, 31, 1,  33, 64, 1, 0,  //
                                     92, 2091, 51, 41, 0,  41, 0, 1,  //
                                     92, 2091, 51, 41, 41, 92, 0, 1}));
  }
}

IRON_KERNEL_T(tree_sum, (u32), Tensor<T> out) {
  const auto tree = shared<T>(1024);
  const auto i = local_id<0>();
  store(tree[i], program_id<0>());
  barrier();
  Value<u32> width = 512;
  IRON_WHILE (width > 0) {
    IRON_IF((i < width) & (i + width < group_size<0>())) {
      store(tree[i], load(tree[i]) + load(tree[i + width]));
    }
    barrier();
    width >>= 1;
  }
  store(out[group_id<0>()], load(tree[0]), i == 0);
}

TEST_P(Collectives, BarriersWorkInsideLoops) {
  for (const std::size_t size : {3U, 250U, 1024U}) {
    const Buffer out = zeros(5, u32);
    run(tree_sum::kernel_ir_for(u32), Grid::groups(5, size), {out});
    EXPECT_EQ(out.values(), tabulate(5, [&](std::size_t group) {
                return (group * size * size) + (size * (size - 1) / 2);
              }));
  }
}

IRON_KERNEL_T(neighbour_exchange, (u32), Tensor<T> out) {
  const auto slots = shared<T>(64);
  IRON_IF(simd_id() == 1) {
    store(slots[local_id<0>()], local_id<0>());
    simd_barrier();
    store(out[local_id<0>()], load(slots[local_id<0>() ^ 7]));
  }
}

TEST_P(Collectives, ASimdBarrierOrdersItsLanes) {
  const Buffer out = zeros(64, u32);
  run(neighbour_exchange::kernel_ir_for(u32), Grid::linear(64, 64), {out});
  EXPECT_EQ(out.values(), tabulate(64, [](std::size_t i) { return i >= 32 ? i ^ 7U : 0; }));
}

IRON_KERNEL_T(group_extremes, (f32, f16), Tensor<T> in, Tensor<f32> out) {
  const auto x = load(in[program_id<0>()]);
  const Pack<f32, 4> results{cast<f32>(group_max(x)), cast<f32>(group_min(x)),
                             cast<f32>(simd_max(x)), cast<f32>(simd_min(x))};
  IRON_IF(local_id<0>() == 0) store(out[4 * group_id<0>()], results);
}

TEST_P(Collectives, ExtremesOrderTheTwoZerosAndIgnoreNaN) {
  // Each group has one thread that differs, in its own place. The last has only NaN.
  const Numbers common{0.0, 0.0, -0.0, -0.0, NAN, NAN};
  const Numbers odd{-0.0, -0.0, 0.0, 0.0, -3, NAN};
  const Numbers x = tabulate(odd.size() * 64, [&](std::size_t i) {
    return i % 64 == i / 64 % 2 * 31 ? odd[i / 64] : common[i / 64];
  });
  for (const DType dtype : {f32, f16}) {
    const Buffer out = zeros(odd.size() * 4, f32);
    run(group_extremes::kernel_ir_for(dtype), Grid::linear(x.size(), 64), {filled(x, dtype), out});
    const Numbers got = out.values();
    for (std::size_t k = 0; k < 16; ++k)
      EXPECT_TRUE(got[k] == 0 && std::signbit(got[k]) == (k % 2 == 1)) << k;
    for (std::size_t k = 16; k < 20; ++k) EXPECT_TRUE(got[k] == -3 && std::isnan(got[k + 4])) << k;
  }
}

}  // namespace
}  // namespace iron::testing
