#include <algorithm>
#include <numeric>

#include "tests/support/expect.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Memory);

IRON_KERNEL_TU(guarded_sum, (f32, bf16, u8), (f32, bf16, u8), Tensor<T> a, Tensor<T> b,
               Tensor<U> out, Scalar<u32> n) {
  const auto i = (group_id<0>() * group_size<0>()) + local_id<0>();
  IRON_IF(i >= n) {
    IRON_RETURN;
  }
  store(out[i], cast<U>(load(a[i]) + load(b[i])));
}

TEST_P(Memory, AGuardedKernelIsRightAtEveryLengthAndAlignment) {
  constexpr std::size_t room = 4200;
  const Numbers numbers = tabulate(room, [](std::size_t i) { return i % 97; });
  for (const auto& [from, to] :
       {std::pair(f32, f32), {bf16, bf16}, {u8, u8}, {bf16, f32}, {f32, u8}}) {
    const CompiledKernel kernel =
        device().compile(guarded_sum::kernel_ir_for(from, to), Grid::linear(1, 256));
    const Buffer in = filled(numbers, from);
    for (const std::size_t n : {1U, 7U, 255U, 1024U, 2049U, 4099U}) {
      for (const auto& [a, b, shift] :
           {std::array<std::size_t, 3>{0, 0, 0}, {1, 1, 1}, {0, 3, 5}, {2, 16, 15}}) {
        const Buffer out = filled(Numbers(room, 255), to);
        kernel.launch(Grid::linear(n, 256),
                      {in.slice(a, n), in.slice(b, n), out.slice(shift, n), n});
        Numbers want(room, 255);
        for (std::size_t i = 0; i < n; ++i) want[shift + i] = numbers[a + i] + numbers[b + i];
        ASSERT_EQ(out.values(), want)
            << to_string(from) << " to " << to_string(to) << ", " << n << " from " << shift;
      }
    }
  }
}

IRON_KERNEL_T(differences, (f32), Tensor<T> x, Tensor<T> out, Scalar<u32> n) {
  const auto i = program_id<0>();
  store(out[i], load(x[i + 1], i + 1 < n, 100) - load(x[i - 1], (i > 0) & (i < n)), i < n);
}

// On a CPU the buffer lies between two inaccessible pages, so one stray load would crash.
TEST_P(Memory, MaskedAccessesTouchNothingElse) {
  constexpr std::size_t n = 1024;
  const Buffer out = zeros(n, f32);
  run(differences::kernel_ir_for(f32), Grid::linear(n + 100, 96),
      {filled(counting(n), f32), out, n});
  Numbers want(n, 2);
  want.front() = 1;
  want.back() = 100.0 - (n - 2);
  EXPECT_EQ(out.values(), want);
}

template <std::size_t N, DType D>
void reverse_packs(const Array<D>& in, const Array<D>& out) {
  const auto first = program_id<0>() * N;
  const auto pack = load<N>(in[first]);
  Pack<D, N> reversed;
  for (std::size_t k = 0; k < N; ++k) reversed[k] = pack[N - 1 - k];
  store<N>(out[first], reversed);
}

IRON_KERNEL_T(wide, (f32, f16, i8, i64), Tensor<T> in, Tensor<T> out, Constant<u32> width) {
  if (width == 2) reverse_packs<2>(in, out);
  if (width == 3) reverse_packs<3>(in, out);
  if (width == 8) reverse_packs<8>(in, out);
}

TEST_P(Memory, WideAccessesWorkAtAnyWidthAndAlignment) {
  constexpr std::size_t threads = 70;
  for (const auto& [dtype, width] : {std::pair<DType, std::size_t>(f32, 3),
                                     {f32, 8},
                                     {f16, 2},
                                     {f16, 8},
                                     {i8, 2},
                                     {i8, 8},
                                     {i64, 2}}) {
    const std::size_t n = threads * width;
    const Numbers numbers =
        tabulate(n + 1, [](std::size_t i) { return static_cast<double>(i % 251) - 125; });
    for (const std::size_t offset : {0U, 1U}) {
      const Buffer out = zeros(n + offset, dtype);
      run(wide::kernel_ir_for(dtype), Grid::linear(threads, 35),
          {filled(numbers, dtype).slice(offset, n), out.slice(offset, n)}, {{"width", width}});
      Numbers want(n + offset);
      for (std::size_t i = 0; i < n; ++i)
        want[offset + i] = numbers[offset + (i / width * width) + width - 1 - (i % width)];
      EXPECT_EQ(out.values(), want) << width << " of " << to_string(dtype) << " from " << offset;
    }
  }
}

IRON_KERNEL_T(permute, (u8, i32, i64), Tensor<T> indices, Tensor<f32> in, Tensor<f32> gathered,
              Tensor<f32> scattered) {
  const auto i = program_id<0>();
  store(gathered[cast<u64>(i)], load(in[load(indices[i])]));
  store(scattered[load(indices[i])], load(in[i]));
}

TEST_P(Memory, IndicesOfAnyIntegerDtypeGatherAndScatter) {
  const Numbers indices =
      tabulate(200, [](std::size_t i) { return i < 64 ? i : 263 - i; });  // Its own inverse.
  for (const DType dtype : {u8, i32, i64}) {
    const Buffer gathered = zeros(200, f32);
    const Buffer scattered = zeros(200, f32);
    run(permute::kernel_ir_for(dtype), Grid::linear(200, 100),
        {filled(indices, dtype), filled(counting(200), f32), gathered, scattered});
    EXPECT_EQ(gathered.values(), indices);
    EXPECT_EQ(scattered.values(), indices);
  }
}

IRON_KERNEL_T(transpose_matrix, (f16), Tensor<T> in, Tensor<T> out, Scalar<u32> rows,
              Scalar<u32> columns) {
  const auto tile = shared<T>(std::size_t{16} * 17);
  const auto x = local_id<0>();
  const auto y = local_id<1>();
  store(tile[(y * 17) + x], load(in[(program_id<1>() * columns) + program_id<0>()]));
  barrier();
  store(out[(((group_id<0>() * 16) + y) * rows) + (group_id<1>() * 16) + x],
        load(tile[(x * 17) + y]));
}

TEST_P(Memory, ABarrierOrdersSharedMemory) {
  const Buffer out = zeros(std::size_t{32} * 48, f16);
  run(transpose_matrix::kernel_ir_for(f16), Grid::groups({3, 2}, {16, 16}),
      {filled(counting(out.size()), f16), out, 32, 48});
  EXPECT_EQ(out.values(),
            tabulate(out.size(), [](std::size_t i) { return (i % 32 * 48) + (i / 32); }));
}

IRON_KERNEL_T(rotate_in_place, (u32), Tensor<T> data, Scalar<u32> rounds) {
  const auto next = (group_id<0>() * group_size<0>()) + ((local_id<0>() + 1) % group_size<0>());
  for ([[maybe_unused]] const auto round : range(0, rounds)) {
    const auto value = load(data[next]);
    barrier();
    store(data[program_id<0>()], value);
    barrier();
  }
}

TEST_P(Memory, ABarrierOrdersDeviceMemoryWithinAGroup) {
  const Buffer data = filled(counting(2048), u32);
  run(rotate_in_place::kernel_ir_for(u32), Grid::linear(2048, 1024), {data, 37});
  EXPECT_EQ(data.values(),
            tabulate(2048, [](std::size_t i) { return (i / 1024 * 1024) + ((i + 37) % 1024); }));
}

IRON_KERNEL_T(reverse_through_shared, (u32), Tensor<T> data, Constant<u32> n) {
  const auto seen = shared<boolean>(3);
  const auto staged = shared<T>(n);
  store(seen[1], true, local_id<0>() == 0);
  for (const auto i : range(local_id<0>(), n, group_size<0>()))
    store(staged[n - 1 - i], load(data[i]));
  barrier();
  for (const auto i : range(local_id<0>(), n, group_size<0>()))
    store(data[i], load(staged[i]), load(seen[1]));
}

TEST_P(Memory, SharedMemoryMayExceed48KiBExceptForMetal) {
  constexpr std::size_t n = 20000;
  const Buffer data = filled(counting(n), u32);
  const auto launch = [&] {
    run(reverse_through_shared::kernel_ir_for(u32), Grid::linear(128, 128), {data}, {{"n", n}});
  };
  if (is_metal()) {
    EXPECT_TRUE(
        fails(Error::Kind::finding, launch, {"memory_test.cpp:", "80016 bytes", "[limit]"}));
  } else {
    launch();
  }
  EXPECT_EQ(data.values(), tabulate(n, [](std::size_t i) { return n - 1 - i; }));
}

IRON_KERNEL_T(digit_counts, (u32), Tensor<T> out) {
  const auto counts = local<T>(10);
  Value<T> rest = program_id<0>() * 7919;
  IRON_WHILE (rest > 0) {
    store(counts[rest % 10], load(counts[rest % 10]) + 1);
    rest /= 10;
  }
  barrier();
  const auto pair = load<2>(counts[program_id<0>() % 9]);
  store(out[program_id<0>()], (10 * pair[0]) + pair[1]);
}

TEST_P(Memory, APerThreadArrayStartsAsZerosAndOutlivesABarrier) {
  const Buffer out = zeros(400, u32);
  run(digit_counts::kernel_ir_for(u32), Grid::linear(400, 40), {out});
  EXPECT_EQ(out.values(), tabulate(400, [](std::size_t i) {
              const std::string text = i == 0 ? "" : std::to_string(i * 7919);
              const auto digit = static_cast<char>('0' + (i % 9));
              return (10 * std::ranges::count(text, digit)) + std::ranges::count(text, digit + 1);
            }));
}

IRON_KERNEL_T(move_packs, (f16, i64), Tensor<T> in, Tensor<u32> from, Tensor<T> out) {
  const auto first = load(from[program_id<0>()]);
  IRON_IF(first < 1000) {
    store<8>(out[first], load_once<8>(in[first]));
    store<2>(out[1000 + (2 * program_id<0>())], load_once<2>(in[first]));
  }
}

TEST_P(Memory, WideAccessesWorkAtIndicesThatComeFromData) {
  // Side by side, then scattered at every alignment, with some threads left out.
  const Numbers from = tabulate(64, [](std::size_t i) {
    if (i < 32) return 8 * i;
    return i % 5 == 0 ? 1000 : 990 - (9 * i);
  });
  Numbers want(1128);
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (from[i] == 1000) continue;
    std::iota(&want[static_cast<std::size_t>(from[i])],
              &want[static_cast<std::size_t>(from[i]) + 8], from[i]);
    std::iota(&want[1000 + (2 * i)], &want[1000 + (2 * i)] + 2, from[i]);
  }
  for (const DType dtype : {f16, i64}) {
    const Buffer out = zeros(want.size(), dtype);
    run(move_packs::kernel_ir_for(dtype), Grid::linear(64, 32),
        {filled(counting(1000), dtype), filled(from, u32), out});
    EXPECT_EQ(out.values(), want) << to_string(dtype);
  }
}

IRON_KERNEL_T(far_end, (u8), Tensor<T> data, Scalar<u64> first) {
  const auto i = first + cast<u64>(program_id<0>());
  store(data[i], load(data[i]) + cast<T>(program_id<0>()));
}

TEST_P(Memory, A64BitIndexReachesPast4GiB) {
  constexpr std::size_t first = (std::size_t{1} << 32) - 100;
  const Buffer data = zeros(first + 256, u8);
  run(far_end::kernel_ir_for(u8), Grid::linear(256, 64), {data, first});
  std::array<std::uint8_t, 256> tail{};
  data.read(std::as_writable_bytes(std::span(tail)), first);
  EXPECT_EQ(Numbers(tail.begin(), tail.end()), counting(256));
}

// Each of these indices fits in 32 bits, and its offset in bytes does not.
IRON_KERNEL_T(far_accesses, (u32), Tensor<T> data, Scalar<u32> first) {
  const auto i = program_id<0>();
  store(data[first + i], i + 1);
  store(data[first + 64 + (i * 2)], load(data[first + i]), i % 2 == 0);
  store<2>(data[first + 192 + (i * 2)], Pack<T, 2>{i, load(data[first + i])});
  atomic_add(data[first + 320], 1);
}

TEST_P(Memory, A32BitIndexReachesPast4GiB) {
  constexpr std::size_t first = (std::size_t{1} << 30) - 30;
  const Buffer data = zeros(first + 321, u32);
  run(far_accesses::kernel_ir_for(u32), Grid::linear(64, 64), {data, first});
  std::array<std::uint32_t, 321> got{};
  data.read(std::as_writable_bytes(std::span(got)), first * 4);
  std::array<std::uint32_t, 321> want{};
  for (std::size_t i = 0; i < 64; ++i) {
    want[192 + (i * 2)] = static_cast<std::uint32_t>(i);
    want[i] = want[193 + (i * 2)] = static_cast<std::uint32_t>(i + 1);
    if (i % 2 == 0) want[64 + (i * 2)] = want[i];
  }
  want[320] = 64;
  EXPECT_EQ(got, want);
}

IRON_KERNEL_T(selected_loads, (f32), Tensor<T> x, Tensor<i64> places, Tensor<T> out,
              Scalar<u32> n) {
  const auto i = program_id<0>();
  const auto place = load(places[i]);
  const auto at = [&](const auto& index) { return load(x[index]) * 2; };
  store(out[i], select(i < n, load(x[i]), -1));
  store(out[i + 32], select(place >= 3, -1, select(place >= 0, at(place), -2)));
  const auto columns = column_indices(32);
  store(View(out, 3, 32)(2, 0), select(columns < n, gather(x, columns), -1));
}

TEST_P(Memory, ALoadInAnArmOfASelectIsMadeOnlyWhereThatArmIsChosen) {
  // So far out that no device would survive the read.
  const Numbers places = tabulate(32, [](std::size_t i) {
    const double far = i % 2 == 0 ? 0x1p44 : -0x1p44;
    return i < 3 ? static_cast<double>(i) : far;
  });
  const Buffer out = zeros(96, f32);
  run(selected_loads::kernel_ir_for(f32), Grid::linear(32, 32),
      {filled({5, 6, 7}, f32), filled(places, i64), out, 3});
  EXPECT_EQ(out.values(), tabulate(96, [](std::size_t k) {
              const int i = static_cast<int>(k % 32);
              if (k / 32 == 1) return i < 3 ? 2 * (5 + i) : -1 - (i % 2);
              return i < 3 ? 5 + i : -1;
            }));
}

IRON_KERNEL_T(selected_helpers, (u8), Tensor<T> x, Tensor<i64> places, Tensor<f32> out) {
  const auto place = load(places[0]);
  const auto pair_sum = [&] {
    Value<f32> sum;
    for (const auto k : range<i64>(0, 2)) sum += cast<f32>(load(x[place + k]));
    return sum;
  };
  IRON_IF(local_id<0>() == 0) {
    store(out[0], cast<f32>(select(place < 2, (load(x[place]) & 15) - 8, -1)));
    store(out[1], select(place < 2, pair_sum(), -1));
    store(out[2], cast<f32>(select(place < 2, load(x[place], place >= 0), -1)));
  }
  const auto columns = cast<i64>(column_indices(1)) + place;
  store(View(out[3], 1, 1)(0, 0),
        cast<f32>(select((row_indices(32) < 1) & (columns < 2), gather(x, columns), -1)));
}

TEST_P(Memory, ASelectMasksLoadsBehindPromotionsLoopsAndOtherMasks) {
  const auto at = [&](double place) {
    const Buffer out = zeros(4, f32);
    run(selected_helpers::kernel_ir_for(u8), Grid::linear(32, 32),
        {filled({3, 4}, u8), filled({place}, i64), out});
    return out.values();
  };
  EXPECT_EQ(at(0), (Numbers{-5, 7, 3, 3}));
  EXPECT_EQ(at(0x1p44), Numbers(4, -1));
}

IRON_KERNEL_T(selected_after_store, (f32), Tensor<T> x, Tensor<T> out) {
  const auto i = program_id<0>();
  const auto before = load(x[i]);
  store(x[i], 0);
  store(out[i], select(i < 1, before, -1));
}

TEST_P(Memory, ASelectedLoadStaysBeforeALaterStore) {
  const Buffer out = zeros(2, f32);
  run(selected_after_store::kernel_ir_for(f32), Grid::linear(2, 2), {filled({5, 6}, f32), out});
  EXPECT_EQ(out.values(), (Numbers{5, -1}));
}

}  // namespace
}  // namespace iron::testing
