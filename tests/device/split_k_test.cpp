// Products whose loop several multiprocessors share.
#include <algorithm>

#include "tests/support/expect.h"
#include "tests/support/matrices.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(SplitK);

constexpr unsigned unasked = 0;
constexpr unsigned streamed = 1000;

// The sums start from what the output holds, and the loop from a negative place.
IRON_KERNEL_T(split_product, (f16), Tensor<T> a, Tensor<T> b, Tensor<f32> c, Scalar<u32> m,
              Scalar<i32> k, Constant<u32> parts, Constant<u32> height) {
  if (parts == streamed) use_stream_k();
  if (parts != streamed && parts != unasked) use_split_k(parts);
  const auto row = group_id<0>() * height;
  Tile<f32> sum = load(View(c, m, 32)(row, 0), {height, 32});
  for (const auto i : range(-64, k, 64))
    sum += dot(load(View(a, m, k)(row, i), {height, 64}), load(View(b, k, 32)(i, 0), {64, 32}));
  store(View(c, m, 32)(row, 0), sum - row_max(sum));
}

CompiledKernel compile_split(const Device& device, unsigned parts, unsigned height,
                             unsigned group) {
  return device.compile(split_product::kernel_ir_for(f16), Grid::groups(1, group),
                        {{"parts", parts}, {"height", height}});
}

bool is_right(const Device& device, const CompiledKernel& kernel, const Grid& grid, std::size_t m,
              std::size_t k) {
  const Numbers a = small_integers(m * k, 1);
  const Numbers b = small_integers(k * 32, 2);
  const Numbers start = small_integers(m * 32, 3);
  Numbers want = product(a, b, m, 32, k);
  std::ranges::transform(want, start, want.begin(), std::plus());
  for (auto row = want.begin(); row != want.end(); row += 32)
    std::transform(row, row + 32, row,
                   [top = *std::max_element(row, row + 32)](double x) { return x - top; });
  const Buffer c = device.buffer_from(start, f32);
  kernel.launch(grid, {device.buffer_from(a, f16), device.buffer_from(b, f16), c, m, k});
  device.synchronize();
  return c.values() == want;
}

TEST_P(SplitK, AnyNumberOfGroupsAndRounds) {
  for (const auto& [parts, height, group] : {std::tuple(3U, 64U, 128U),
                                             {streamed, 64U, 128U},
                                             {streamed, 16U, 256U},
                                             {unasked, 192U, 384U}}) {
    const CompiledKernel kernel = compile_split(device(), parts, height, group);
    const std::size_t many = is_on("cuda") ? 1101 : 7;
    for (const auto& [groups, k] : {std::pair<std::size_t, std::size_t>(1, 3000),
                                    {2, 8},
                                    {3, 200},
                                    {5, 131},
                                    {many, 328},
                                    {1, 0}}) {
      EXPECT_TRUE(is_right(device(), kernel, Grid::groups(groups, group), (groups * height) - 3, k))
          << parts << " parts of " << groups << " groups, " << k << " deep";
    }
    if (!is_cuda()) break;
  }
}

// The last team has four parts, one, two and three. With 16 rows, threads hold copies of the sums.
TEST_P(SplitK, ManyPartsAddUpInTeams) {
  if (!is_cuda()) GTEST_SKIP() << "only CUDA splits";
  const Device gpu = is_simulated_cuda() ? Device::open(device_name() + ":38") : device();
  for (const auto& [parts, height, group] : {std::tuple(8U, 64U, 128U),
                                             {9U, 16U, 256U},
                                             {18U, 64U, 128U},
                                             {11U, 64U, 128U},
                                             {streamed, 64U, 128U}}) {
    const CompiledKernel kernel = compile_split(gpu, parts, height, group);
    for (const std::size_t groups : {2U, 3U}) {
      EXPECT_TRUE(is_right(gpu, kernel, Grid::groups(groups, group), (groups * height) - 3, 1224))
          << parts << " parts of " << groups << " groups";
    }
    EXPECT_TRUE(gpu.take_findings().empty());
  }
}

TEST_P(SplitK, SumsAreAddedInTheSameOrderOnEveryRun) {
  if (!is_cuda()) GTEST_SKIP() << "only CUDA splits";
  constexpr std::size_t k = 4096;
  const auto rough = [](std::size_t count) {
    return filled(tabulate(count, [](std::size_t i) { return std::sin(i * i); }), f16);
  };
  const Buffer a = rough(64 * k);
  const Buffer b = rough(k * 32);
  const auto result_of = [&](const CompiledKernel& kernel) {
    const Buffer c = zeros(2048, f32);
    kernel.launch(Grid::groups(1, 128), {a, b, c, 64, k});
    device().synchronize();
    return c.values();
  };
  const CompiledKernel split = compile_split(device(), 16, 64, 128);
  const Numbers first = result_of(split);
  EXPECT_FALSE(first == result_of(compile_split(device(), 1, 64, 128))) << "the loop was not split";
  for (int round = 0; round < (is_on("cuda") ? 50 : 1); ++round)
    EXPECT_TRUE(result_of(split) == first);
}

// The indices advance with the loop, and are used again after it.
IRON_KERNEL_T(advancing_product, (f16), Tensor<T> a, Tensor<f32> out, Scalar<u32> k) {
  use_split_k(3);
  Tile<u32> places = (row_indices(16) * k) + column_indices(16);
  Value<u32> depth = 0;
  Tile<f32> sum({16, 16});
  for ([[maybe_unused]] const auto i : range(0, k, 16)) {
    sum += dot(gather(a, places), transpose(load(View(a, 16, k)(0, depth), {16, 16})));
    places += 16;
    depth += 16;
  }
  store(View(out, 16, 16)(0, 0), sum + cast<f32>(places));
}

TEST_P(SplitK, IndicesMayAdvanceWithTheLoop) {
  constexpr std::size_t k = 112;
  const Numbers a = small_integers(16 * k, 1);
  const Numbers sums = product(a, transposed(a, 16, k), 16, 16, k);
  const Buffer out = zeros(256, f32);
  run(advancing_product::kernel_ir_for(f16), Grid::groups(1, 32), {filled(a, f16), out, k});
  EXPECT_EQ(out.values(), tabulate(256, [&](std::size_t i) {
              const std::size_t index = (i / 16 * k) + (i % 16) + k;
              return sums[i] + static_cast<double>(index);
            }));
}

IRON_KERNEL_T(unsplittable, (f16), Tensor<T> a, Tensor<f32> out, Scalar<u32> k,
              Constant<u32> pieces) {
  use_split_k(pieces.value_or(1));
  Tile<f32> sum({16, 16});
  for (const auto i : range(0, k, 16)) {
    const auto part = load(View(a, 16, k)(0, i), {16, 16});
    sum = (sum * 0.5f) + dot(part, part);
  }
  store(View(out, 16, 16)(0, 0), sum);
}

TEST_P(SplitK, ALoopThatDoesMoreThanAddIsRefused) {
  EXPECT_TRUE(is_refused(
      [] {
        device().compile(unsplittable::kernel_ir_for(f16), Grid::groups(1, 32), {{"pieces", 2}});
      },
      {"split_k_test.cpp:", "use_split_k cannot split", "other than by adding"}));
}

}  // namespace
}  // namespace iron::testing
