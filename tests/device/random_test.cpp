// Philox, and the high halves of products that it is made of.
#include <numbers>

#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Random);

IRON_KERNEL_T(high_products, (i32, u32, i64, u64), Tensor<T> x, Tensor<T> out, Scalar<T> y) {
  const auto i = program_id<0>();
  store(out[i * 3],
        Pack<T, 3>{mulhi(load(x[i / 8]), load(x[i % 8])), mulhi(y, y), mulhi(cast<T>(-3), 5)});
}

IRON_KERNEL_T(two_high_products, (u32), Tensor<T> x) {
  store(x[0], mulhi(mulhi(load(x[0]), 0xD2511F53U), 0xCD9E8D57U));
}

TEST_P(Random, HighProductsAreNotRegrouped) {
  const Buffer x = filled({2}, u32);
  run(two_high_products::kernel_ir_for(u32), Grid::groups(1, 1), {x});
  EXPECT_EQ(x.values(), Numbers{0});
}

template <class Number>
void expect_high_products(const Device& device, DType dtype) {
  __extension__ using Wide = unsigned __int128;
  const auto high = [](Number a, Number b) {
    return static_cast<Number>(static_cast<Wide>(a) * static_cast<Wide>(b) >> (8 * sizeof a));
  };
  using Limits = std::numeric_limits<Number>;
  const auto mixed = static_cast<Number>(0x9E3779B97F4A7C15);
  const std::array<Number, 8> x{
      0,     1,     static_cast<Number>(-1), Limits::max(), Limits::max() / 2 + 1, Limits::min(),
      mixed, ~mixed};
  const Buffer in = device.buffer(x.size(), dtype);
  in.write(std::as_bytes(std::span(x)));
  std::vector<Number> got(192);
  const Buffer out = device.buffer(got.size(), dtype);
  device.compile(high_products::kernel_ir_for(dtype), Grid::linear(64, 64))
      .launch(Grid::linear(64, 64), {in, out, mixed});
  out.read(std::as_writable_bytes(std::span(got)));
  std::vector<Number> want;
  for (std::size_t i = 0; i < 64; ++i)
    want.insert(want.end(), {high(x.at(i / 8), x.at(i % 8)), high(mixed, mixed),
                             high(static_cast<Number>(-3), 5)});
  EXPECT_EQ(got, want) << to_string(dtype);
}

TEST_P(Random, MulhiIsTheHighHalfOfTheProduct) {
  expect_high_products<std::int32_t>(device(), i32);
  expect_high_products<std::uint32_t>(device(), u32);
  expect_high_products<std::int64_t>(device(), i64);
  expect_high_products<std::uint64_t>(device(), u64);
}

IRON_KERNEL_T(philox_blocks, (u32), Tensor<T> in, Tensor<T> out) {
  const auto i = program_id<0>();
  const auto [c0, c1, c2, c3, low, high] = load<6>(in[i * 6]);
  const auto key = bit_cast<u64>(Pack<u32, 2>{low, high});
  store(out[i * 8], philox(key, c0, c1, c2, c3));
  store(out[(i * 8) + 4], philox(key, c0, c1, c2, c3, 7));
}

// The answers for 10 and for 7 rounds, from kat_vectors in D. E. Shaw Research's Random123.
TEST_P(Random, PhiloxGivesTheKnownAnswers) {
  Numbers in(6, 0);
  in.resize(12, 0xFFFFFFFF);
  in.insert(in.end(), {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0});
  const Buffer out = zeros(24, u32);
  run(philox_blocks::kernel_ir_for(u32), Grid::linear(3, 3), {filled(in, u32), out});
  EXPECT_EQ(out.values(),
            (Numbers{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0x5f6fb709, 0x0d893f64,
                     0x4f121f81, 0x4f730a48, 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd,
                     0x5207ddc2, 0x45165e59, 0x4d8ee751, 0x8c52f662, 0xd16cfe09, 0x94fdcceb,
                     0x5001e420, 0x24126ea1, 0x4dfccaba, 0x190a87f0, 0xc47362ba, 0xb6b5242a}));
}

// Each column has, from its top: four words, the same by their counter, and what is drawn from
// them.
IRON_KERNEL_T(random_tiles, (i32, u64), Tensor<u32> words, Tensor<f32> numbers, Scalar<T> seed,
              Scalar<T> first) {
  const Tile<T> offsets = first + cast<T>(column_indices(64));
  const auto drawn = randint4x(seed, offsets);
  const Tile<u32> high = size_of(T) == 8 ? cast<u32>(cast<u64>(offsets) >> 32) : Tile<u32>({1, 64});
  const auto counted = philox(cast<u64>(cast<i64>(seed)), cast<u32>(offsets), high, 0, 0);
  const auto normal = randn4x(seed, offsets);
  for (unsigned k = 0; k < 4; ++k) {
    store(View(words, 9, 64)(k, 0), drawn[k]);
    store(View(words, 9, 64)(4 + k, 0), counted[k]);
    store(View(numbers, 6, 64)(k, 0), normal[k]);
  }
  store(View(numbers, 6, 64)(4, 0), rand(seed, offsets));
  const auto own = first + cast<T>(local_id<0>());
  store(words[512 + local_id<0>()], randint(seed, own));
  store(numbers[320 + local_id<0>()], randn(seed, own));
}

TEST_P(Random, TilesAndValuesFollowTriton) {
  for (const DType dtype : {i32, u64}) {
    const Buffer words = zeros(576, u32);
    const Buffer numbers = zeros(384, f32);
    run(random_tiles::kernel_ir_for(dtype), Grid::groups(1, 64),
        {words, numbers, dtype == i32 ? -7 : 1LL << 40, dtype == i32 ? -20 : (1LL << 32) - 20});
    const Numbers bits = words.values();
    const Numbers got = numbers.values();
    const auto uniform = [&](std::size_t i) {
      const auto word = static_cast<std::int32_t>(static_cast<std::uint32_t>(bits[i]));
      return double{static_cast<float>(word < 0 ? -(word + 1) : word) * 4.6566127342e-10F};
    };
    for (std::size_t i = 0; i < 256; ++i) {
      ASSERT_EQ(bits[i], bits[256 + i]) << i;
      const std::size_t pair = (i / 128 * 128) + (i % 64);
      const double angle = 2 * std::numbers::pi * uniform(pair + 64);
      ASSERT_NEAR(
          got[i],
          std::sqrt(-2 * std::log(uniform(pair))) * (i == pair ? std::cos(angle) : std::sin(angle)),
          1e-5)
          << i;
    }
    for (std::size_t i = 0; i < 64; ++i) {
      ASSERT_EQ(got[256 + i], uniform(i));
      ASSERT_EQ(bits[512 + i], bits[i]);
      ASSERT_NEAR(got[320 + i], got[i], 1e-5);
    }
  }
}

}  // namespace
}  // namespace iron::testing
