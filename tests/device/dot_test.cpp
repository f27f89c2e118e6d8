// Matrix products of tiles, from each kind of place that an operand can come from.
#include <algorithm>

#include "tests/support/matrices.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Dot);

// Each of several products has its own `a` and `c`, and they share `b`.
IRON_KERNEL_TU(multiply, (f32, f16, bf16), (f32, f16), Tensor<T> a, Tensor<T> b, Tensor<U> c,
               Scalar<u32> m, Scalar<u32> n, Scalar<u32> k, Constant<u32> height,
               Constant<u32> width, Constant<u32> depth, Constant<u32> flips) {
  const auto first = a[group_id<2>() * m * k];
  const auto left = (flips & 1) != 0 ? transpose(View(first, k, m)) : View(first, m, k);
  const auto right = (flips & 2) != 0 ? transpose(View(b, n, k)) : View(b, k, n);
  const auto row = group_id<0>() * height;
  const auto column = group_id<1>() * width;
  Tile<f32> sum({height, width});
  for (const auto i : range(0, k, depth)) {
    sum += dot(load(left(row, i), {height, depth}), load(right(i, column), {depth, width}),
               (flips & 4) != 0 ? Precision::tf32 : Precision::full);
  }
  store(View(c[group_id<2>() * m * n], m, n)(row, column), cast<U>(sum));
}

struct Tiling {
  DType dtype;
  DType result;
  unsigned height;
  unsigned width;
  unsigned depth;
  unsigned group;
  unsigned flips;
};

void expect_products(const Device& device, const Tiling& tiling,
                     std::initializer_list<std::array<std::size_t, 4>> sizes) {
  const auto& [dtype, result, height, width, depth, group, flips] = tiling;
  const CompiledKernel kernel =
      device.compile(multiply::kernel_ir_for(dtype, result), Grid::groups(1, group),
                     {{"height", height}, {"width", width}, {"depth", depth}, {"flips", flips}});
  for (const auto& [m, n, k, batches] : sizes) {
    const Numbers b = small_integers(k * n, 1);
    Numbers all_a;
    Numbers want;
    for (unsigned batch = 0; batch < batches; ++batch) {
      const Numbers a = small_integers(m * k, 2 + batch);
      std::ranges::copy((flips & 1) != 0 ? transposed(a, m, k) : a, std::back_inserter(all_a));
      std::ranges::copy(product(a, b, m, n, k), std::back_inserter(want));
    }
    const Buffer left = device.buffer_from(all_a, dtype);
    const Buffer right = device.buffer_from((flips & 2) != 0 ? transposed(b, k, n) : b, dtype);
    const Buffer c = device.buffer_from(Numbers(want.size(), 99), result);
    kernel.launch(Grid::groups({tiles_for(m, height), tiles_for(n, width), batches}, group),
                  {left, right, c, m, n, k});
    device.synchronize();
    const Numbers got = c.values();
    const auto wrong = std::ranges::mismatch(got, want);
    EXPECT_EQ(wrong.in1, got.end())
        << to_string(dtype) << " tiles of " << height << "x" << width << "x" << depth << " for "
        << group << " threads, flips " << flips << ", on " << m << "x" << n << "x" << k
        << ": element " << wrong.in1 - got.begin() << " is " << *wrong.in1 << " and not "
        << *wrong.in2;
  }
}

TEST_P(Dot, AnySizeOfMatrixInAnyOrder) {
  for (const Tiling& tiling : {Tiling{bf16, f32, 64, 64, 32, 128, 0},
                               {f16, f16, 64, 32, 64, 128, 3},
                               {f16, f32, 16, 16, 16, 32, 2},
                               {bf16, f16, 16, 48, 16, 256, 1},
                               {f32, f32, 64, 64, 16, 128, 0},
                               {f32, f16, 32, 16, 32, 64, 3},
                               {f32, f32, 32, 64, 32, 128, 4},
                               {f32, f32, 32, 32, 16, 64, 6}}) {
    expect_products(device(), tiling,
                    {{1, 1, 1, 1}, {65, 67, 97, 2}, {72, 136, 200, 2}, {3, 2, 0, 1}});
  }
}

// Metal has no room for all of this depth. It lies along the rows of one operand and down the
// other.
TEST_P(Dot, DeepTiles) {
  for (const Tiling& tiling :
       {Tiling{f32, f32, 32, 48, 128, 256, 0}, {f16, f32, 64, 64, 192, 512, 3}})
    expect_products(device(), tiling, {{35, 67, 397, 1}});
}

// The odd factor of the group divides the rows, the columns, the depth, or nothing.
TEST_P(Dot, GroupsOfAnyNumberOfWarps) {
  for (const Tiling& tiling : {Tiling{bf16, f32, 192, 32, 32, 384, 0},
                               {f16, f16, 32, 144, 16, 96, 1},
                               {f32, f32, 80, 32, 16, 160, 2},
                               {f32, f32, 64, 64, 288, 192, 2},
                               {f16, f32, 32, 32, 32, 224, 0}})
    expect_products(device(), tiling, {{200, 152, 296, 1}});
}

// These have more tiles than a GPU has multiprocessors, and more rounds than a pipeline has stages.
TEST_P(Dot, LargeTiles) {
  if (!is_cuda()) {
    expect_products(device(), {bf16, f16, 128, 128, 32, 256, 2}, {{130, 136, 72, 1}});
    return;
  }
  for (const Tiling& tiling : {Tiling{bf16, f16, 128, 256, 64, 256, 0},
                               {f16, f32, 256, 128, 64, 256, 1},
                               {bf16, f32, 64, 256, 128, 256, 2},
                               {f16, f16, 128, 96, 48, 128, 3},
                               {f16, f16, 64, 80, 16, 128, 0},
                               {bf16, f16, 256, 128, 32, 512, 2},
                               {bf16, f16, 192, 240, 32, 384, 0},
                               {f16, f32, 192, 208, 32, 384, 2},
                               {f32, f32, 128, 128, 32, 256, 2},
                               {f32, f32, 128, 128, 32, 256, 7}}) {
    if (is_simulated_cuda()) {
      expect_products(device(), tiling, {{136, 264, 328, 1}, {129, 131, 67, 1}, {136, 136, 16, 3}});
      continue;
    }
    expect_products(device(), tiling, {{264, 520, 456, 1}, {257, 259, 131, 2}, {136, 264, 16, 80}});
  }
}

// Many warps with little to do release a slot while their loads of it may still be queued.
TEST_P(Dot, ASlotIsNotRefilledWhileItIsRead) {
  if (!is_cuda()) GTEST_SKIP() << "only CUDA has TMA";
  const std::size_t n = is_on("cuda") ? 4096 : 256;  // The simulator needs no luck.
  const Buffer a = device().buffer_from(small_integers(n * n, 1), bf16);
  const Buffer b = device().buffer_from(small_integers(n * n, 2), bf16);
  const auto product_by = [&](unsigned width, unsigned group) {
    const Grid grid = Grid::groups({n / 128, n / width}, group);
    const Buffer c = device().buffer(n * n, f32);
    device()
        .compile(multiply::kernel_ir_for(bf16, f32), grid,
                 {{"height", 128}, {"width", width}, {"depth", 32}, {"flips", 0}})
        .launch(grid, {a, b, c, n, n, n});
    return c.values();
  };
  const Numbers want = product_by(128, 256);
  for (int round = 0; round < 3; ++round) EXPECT_TRUE(product_by(64, 512) == want);
  device().synchronize();
}

// The first product is the second's left operand, as in attention, and the third's right.
IRON_KERNEL(chain, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<f32> out, Tensor<f32> back,
            Scalar<u32> n, Constant<boolean> tf32) {
  const Precision precision = tf32.value_or(false) ? Precision::tf32 : Precision::full;
  const auto queries = load(View(q, 64, 32)(0, 0), {64, 32});
  Tile<f32> sum({64, 32});
  Tile<f32> peak({64, 1}, -infinity);
  for (const auto i : range(0, n, 32)) {
    const auto scores = dot(queries, transpose(load(View(k, n, 32)(i, 0), {32, 32})), precision);
    peak = max(peak, row_max(scores));
    const auto weights = cast<T>(select(scores == peak, 2, clamp(scores, -1, 1)));
    sum = dot(weights, load(View(v, n, 32)(i, 0), {32, 32}), precision) + (sum * -1);
    store(View(back, 32, n)(0, i),
          dot(transpose(queries), weights, precision) + column_sum(scores));
  }
  store(View(out, 64, 32)(0, 0), sum + peak);
}

TEST_P(Dot, ProductsFeedProducts) {
  constexpr std::size_t n = 160;
  const Numbers q = small_integers(2048, 1);
  const Numbers k = small_integers(n * 32, 2);
  const Numbers v = small_integers(n * 32, 3);
  const Numbers scores = product(q, transposed(k, n, 32), 64, n, 32);
  Numbers weights(scores.size());
  Numbers signed_weights(scores.size());
  Numbers peaks(64, -infinity);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    double& peak = peaks[i / n];
    if (i % 32 == 0) peak = std::max(peak, std::ranges::max(std::span(scores).subspan(i, 32)));
    weights[i] = scores[i] == peak ? 2 : std::clamp(scores[i], -1.0, 1.0);
    signed_weights[i] = i % n / 32 % 2 == 0 ? weights[i] : -weights[i];
  }
  const Numbers sums = product(signed_weights, v, 64, 32, n);
  const Numbers reversed = product(transposed(q, 64, 32), weights, 32, n, 64);
  const Numbers totals = product(Numbers(64, 1), scores, 1, n, 64);
  for (const auto& [dtype, group, tf32] :
       {std::tuple(bf16, 128, false), {f16, 256, false}, {f32, 64, false}, {f32, 128, true}}) {
    const Buffer out = zeros(2048, f32);
    const Buffer back = zeros(32 * n, f32);
    run(chain::kernel_ir_for(dtype), Grid::groups(1, group),
        {filled(q, dtype), filled(k, dtype), filled(v, dtype), out, back, n}, {{"tf32", tf32}});
    EXPECT_EQ(out.values(), tabulate(2048, [&](std::size_t i) { return sums[i] + peaks[i / 32]; }))
        << to_string(dtype);
    EXPECT_EQ(back.values(),
              tabulate(32 * n, [&](std::size_t i) { return reversed[i] + totals[i % n]; }))
        << to_string(dtype);
  }
}

// A list says which blocks count, and the matrix that is squared is also the one that is written.
IRON_KERNEL_T(sparse_then_square, (f16), Tensor<T> a, Tensor<u32> wanted, Tensor<T> x,
              Scalar<u32> blocks) {
  const View own(x[group_id<0>() * 4096], 64, 64);
  Tile<f32> sum({64, 64});
  for (const auto block : range(0, blocks)) {
    const auto rows = load(wanted[(group_id<0>() * blocks) + block]);
    IRON_IF(rows != 0) {
      const auto tile = load(View(a[block * 1024], rows, 16)(0, 0), {64, 16});
      sum += dot(tile, transpose(tile));
    }
  }
  store(own(0, 0), cast<T>(clamp(sum, -1, 1)));
  store(own(0, 0), cast<T>(dot(load(own(0, 0), {64, 64}), load(own(0, 0), {64, 64}))));
}

TEST_P(Dot, LoadsMayDependOnDataAndOnStores) {
  const Numbers a = small_integers(6144, 4);
  const Numbers wanted{64, 0, 0, 17, 1, 40, 0, 0, 0, 0, 0, 0, 5, 64, 64, 64, 64, 33};
  Numbers want;
  for (std::size_t group = 0; group < 3; ++group) {
    Numbers kept(std::size_t{64} * 96);
    for (std::size_t i = 0; i < a.size(); ++i) {
      const std::size_t row = i / 16 % 64;
      if (static_cast<double>(row) < wanted[(group * 6) + (i / 1024)])
        kept[(row * 96) + (i / 1024 * 16) + (i % 16)] = a[i];
    }
    Numbers sum = product(kept, transposed(kept, 64, 96), 64, 64, 96);
    for (double& value : sum) value = std::clamp(value, -1.0, 1.0);
    std::ranges::copy(product(sum, sum, 64, 64, 64), std::back_inserter(want));
  }
  const Buffer x = zeros(want.size(), f16);
  run(sparse_then_square::kernel_ir_for(f16), Grid::groups(3, 128),
      {filled(a, f16), filled(wanted, u32), x, 6});
  EXPECT_EQ(x.values(), want);
}

// A table says how far each step goes, forward or back. Each pass is one step longer than the last.
IRON_KERNEL_T(wander, (bf16), Tensor<T> a, Tensor<i32> moves, Tensor<f32> out, Scalar<u32> passes) {
  const View matrix(a, 64, 200);
  Tile<f32> sum({64, 64});
  for (const auto pass : range(0, passes)) {
    Value<i32> column = 0;
    for (const auto step : range(0, pass)) {
      const auto before = load(matrix(0, column), {64, 32});
      column += load(moves[step]);
      sum += dot(before, transpose(load(matrix(0, column), {64, 32})));
      sum += cast<f32>(column);
    }
  }
  store(View(out, 64, 64)(0, 0), sum);
}

TEST_P(Dot, LoadsMayFollowAPlaceThatTheLoopCarries) {
  const Numbers a = small_integers(12800, 5);
  const Numbers moves{64, -72, 3, 181, 48, -200, 8};
  const auto tile_at = [&](double first) {
    return tabulate(2048, [&](std::size_t i) {
      const double column = first + static_cast<double>(i % 32);
      return column >= 0 && column < 200 ? a[(i / 32 * 200) + static_cast<std::size_t>(column)] : 0;
    });
  };
  Numbers want(4096);
  double column = 0;
  for (std::size_t step = 0; step < moves.size(); ++step) {
    const Numbers before = tile_at(column);
    column += moves[step];
    const Numbers term = product(before, transposed(tile_at(column), 64, 32), 64, 64, 32);
    for (std::size_t i = 0; i < want.size(); ++i)
      want[i] += static_cast<double>(moves.size() - step) * (term[i] + column);
  }
  const Buffer out = zeros(4096, f32);
  run(wander::kernel_ir_for(bf16), Grid::groups(1, 128),
      {filled(a, bf16), filled(moves, i32), out, moves.size() + 1});
  EXPECT_EQ(out.values(), want);
}

// Two sums share an operand, and each round of the outer loop gives the inner one more to do.
IRON_KERNEL_T(prefix_products, (bf16), Tensor<T> a, Tensor<T> b, Tensor<f32> out, Scalar<u32> k) {
  for (const auto count : range(0, (k / 32) + 1)) {
    Tile<f32> left({128, 64});
    Tile<f32> right({128, 64});
    for (const auto i : range(0, count * 32, 32)) {
      const auto common = load(View(a, 128, k)(0, i), {128, 32});
      left += dot(common, load(View(b, k, 128)(i, 0), {32, 64}));
      right += dot(common, load(View(b, k, 128)(i, 64), {32, 64}));
    }
    store(View(out[count * 128 * 64], 128, 64)(0, 0), left - right);
  }
}

TEST_P(Dot, ALoopMayHaveSeveralSumsAndAnyNumberOfRounds) {
  constexpr std::size_t k = 224;
  const Numbers a = small_integers(128 * k, 5);
  const Numbers b = small_integers(k * 128, 6);
  Numbers want;
  for (std::size_t depth = 0; depth <= k; depth += 32) {
    const Numbers differences = tabulate(k * 64, [&](std::size_t i) {
      const std::size_t place = (i / 64 * 128) + (i % 64);
      return i / 64 < depth ? b[place] - b[place + 64] : 0;
    });
    std::ranges::copy(product(a, differences, 128, 64, k), std::back_inserter(want));
  }
  for (const int group : {256, 128}) {
    const Buffer out = zeros(want.size(), f32);
    run(prefix_products::kernel_ir_for(bf16), Grid::groups(1, group),
        {filled(a, bf16), filled(b, bf16), out, k});
    EXPECT_TRUE(out.values() == want) << group << " threads";
    if (!is_cuda()) break;
  }
}

// As in attention, the first product's left operand is scaled, and is the same in every round.
IRON_KERNEL_T(scaled_queries, (f16), Tensor<T> q, Tensor<T> k, Tensor<f32> out, Scalar<u32> n,
              Constant<u32> scales_in_loop) {
  const auto queries = load(View(q, 128, 64)(0, 0), {128, 64});
  const auto scale = [&] { return cast<T>(cast<f32>(queries) * 2.0f); };
  const auto scaled = scale();
  Tile<f32> sum({128, 64});
  for (const auto i : range(0, n, 64)) {
    const auto keys = load(View(k, n, 64)(i, 0), {64, 64});
    const auto scores = dot(scales_in_loop.value_or(0) != 0 ? scale() : scaled, transpose(keys));
    sum = dot(cast<T>(min(scores, 8.0f)), keys, sum * 0.5f);
  }
  store(View(out, 128, 64)(0, 0), sum);
}

TEST_P(Dot, AComputedOperandMayBeTheSameInEveryRound) {
  constexpr std::size_t side = 64;
  const Numbers q = small_integers(128 * side, 7);
  const Numbers k = small_integers(3 * side * side, 8);
  Numbers want(q.size());
  for (std::size_t first = 0; first < k.size(); first += side * side) {
    const Numbers keys = tabulate(side * side, [&](std::size_t i) { return k[first + i]; });
    Numbers scores = product(q, transposed(keys, side, side), 128, side, side);
    for (double& score : scores) score = std::min(2 * score, 8.0);
    const Numbers more = product(scores, keys, 128, side, side);
    for (std::size_t i = 0; i < want.size(); ++i) want[i] = (want[i] / 2) + more[i];
  }
  for (const int scales_in_loop : {0, 1}) {
    const Buffer out = zeros(want.size(), f32);
    run(scaled_queries::kernel_ir_for(f16), Grid::groups(1, 256),
        {filled(q, f16), filled(k, f16), out, 3 * side}, {{"scales_in_loop", scales_in_loop}});
    EXPECT_TRUE(out.values() == want) << scales_in_loop;
  }
}

IRON_KERNEL_T(one_product, (f32), Tensor<T> a, Tensor<T> out) {
  const auto ones = cast<f32>(row_indices(16) == column_indices(16));
  store(View(out, 16, 16)(0, 0), dot(load(View(a, 16, 16)(0, 0), {16, 16}), ones));
}

TEST_P(Dot, F32KeepsAllOfItsBits) {
  const Numbers a = tabulate(256, [](std::size_t i) { return 1 + std::ldexp(i, -23); });
  const Buffer out = zeros(256, f32);
  run(one_product::kernel_ir_for(f32), Grid::groups(1, 128), {filled(a, f32), out});
  EXPECT_EQ(out.values(), a);
}

// x86's instructions for bf16 flush subnormal operands, products and sums.
TEST_P(Dot, Bf16KeepsSubnormals) {
  if (!is_on("cpu") && !is_on("neon")) GTEST_SKIP() << "a GPU's engine decides that";
  constexpr std::size_t m = 40;
  constexpr std::size_t n = 48;
  constexpr std::size_t k = 64;
  const Grid grid = Grid::groups(1, 32);
  const CompiledKernel kernel =
      device().compile(multiply::kernel_ir_for(bf16, f32), grid,
                       {{"height", 48}, {"width", n}, {"depth", 32}, {"flips", 0}});
  // Only one row of `a` and one column of `b` are set. The second step adds zeros to the first.
  const auto expect_exact = [&](const Numbers& row, const Numbers& column) {
    Numbers a(m * k);
    Numbers b(k * n);
    for (std::size_t i = 0; i < 2; ++i) {
      a[(37 * k) + 30 + i] = row[i];
      b[((30 + i) * n) + 47] = column[i];
    }
    const Buffer c = zeros(m * n, f32);
    kernel.launch(grid, {filled(a, bf16), filled(b, bf16), c, m, n, k});
    EXPECT_EQ(c.values(), product(a, b, m, n, k)) << row[0] << " by " << column[0];
  };
  expect_exact({0x1p-130, 0}, {0x1p100, 0});
  expect_exact({0x1p100, 0}, {-0x1p-127, 0});
  expect_exact({0x1p-70, 0}, {0x1p-70, 0});
  // These cancel to 2^-127, and then to the least normal number.
  for (const double scale : {0x1p-57, 0x1p-56})
    expect_exact({0x1.02p0 * scale, -scale}, {0x1.02p-56, 0x1.04p-56});
}

IRON_KERNEL_T(edge_rows, (bf16, f32), Tensor<T> a, Tensor<f32> out, Tensor<f32> other,
              Scalar<i32> row, Scalar<u32> rows, Constant<u32> second_use) {
  Tile<f32> sum({48, 16});
  for (const auto i : range(0, 64, 16))
    sum += dot(load(View(a, 48, 64)(0, i), {48, 16}), load(View(a, 64, 16)(i, 0), {16, 16}));
  store(View(out, rows, 16)(row, 0), sum - row_max(sum));
  if (second_use.value_or(0) == 1) store(View(other, 48, 16)(0, 0), sum);
  if (second_use.value_or(0) == 2) store(View(other, 1, 16)(0, 0), column_sum(sum));
}

// A CPU skips the rows that a store would drop, but not if anything else reads them.
TEST_P(Dot, RowsOutsideOneViewMayHaveOtherUses) {
  const Numbers a = small_integers(3072, 9);
  const Numbers sums = product(a, {a.begin(), a.begin() + 1024}, 48, 16, 64);
  const std::array others{Numbers(), sums, product(Numbers(48, 1), sums, 1, 16, 48)};
  const Grid grid = Grid::groups(1, 32);
  for (const auto& [dtype, use] : {std::pair(bf16, 0U), {f32, 0U}, {bf16, 1U}, {f32, 2U}}) {
    const CompiledKernel kernel =
        device().compile(edge_rows::kernel_ir_for(dtype), grid, {{"second_use", use}});
    for (const auto& [row, rows] : {std::pair(0, 1), {3, 16}, {0, 37}, {-30, 9}, {9, 9}}) {
      const Buffer out = zeros(768, f32);
      const Buffer other = zeros(std::max<std::size_t>(others.at(use).size(), 1), f32);
      kernel.launch(grid, {filled(a, dtype), out, other, row, rows});
      device().synchronize();
      Numbers want(768);
      for (int place = std::max(row, 0) * 16; place < rows * 16; ++place) {
        const auto own = static_cast<std::size_t>(place - (row * 16));
        want[static_cast<std::size_t>(place)] =
            sums[own] - std::ranges::max(std::span(sums).subspan(own / 16 * 16, 16));
      }
      EXPECT_EQ(out.values(), want) << rows << " rows from " << row;
      EXPECT_TRUE(use == 0 || other.values() == others.at(use)) << use;
    }
  }
}

IRON_KERNEL_T(stored_transposed, (f16), Tensor<T> a, Tensor<T> b, Tensor<T> out, Scalar<u32> m,
              Scalar<u32> n, Constant<u32> height, Constant<u32> width) {
  const auto row = group_id<0>() * height;
  const auto sums =
      dot(load_once(View(a, m, 32)(row, 0), {height, 32}), load(View(b, 32, n)(0, 0), {32, width}));
  store(View(out, n, m)(0, row), cast<T>(transpose(sums)));
}

// Rows of 200 suit TMA, and those of 197 do not.
TEST_P(Dot, ItsTransposeIsStored) {
  for (const auto& [height, width, group] : {std::tuple(64U, 112U, 128U), {128U, 16U, 256U}}) {
    for (const std::size_t m : {200U, 197U}) {
      const std::size_t n = width - 8;
      const Numbers a = small_integers(m * 32, 1);
      const Numbers b = small_integers(32 * n, 2);
      const Buffer out = zeros(m * n, f16);
      run(stored_transposed::kernel_ir_for(f16), Grid::groups(256 / height, group),
          {filled(a, f16), filled(b, f16), out, m, n}, {{"height", height}, {"width", width}});
      EXPECT_TRUE(out.values() == transposed(product(a, b, m, n, 32), m, n)) << height << ", " << m;
    }
  }
}

}  // namespace
}  // namespace iron::testing
