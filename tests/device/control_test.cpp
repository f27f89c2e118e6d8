#include <utility>

#include "tests/support/expect.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Control);

IRON_KERNEL_T(variables, (u32), Tensor<T> out) {
  const auto i = program_id<0>();
  Value<T> a = i;
  const auto copy = a;
  const auto sum = a + 100;
  a = 7;
  Value<T> b = 9;
  for ([[maybe_unused]] const auto round : range(0, i)) std::swap(a, b);
  store<4>(out[4 * i], Pack<T, 4>{copy, sum, a, b});
}

TEST_P(Control, ACopyIsANewVariableAndAReadIsASnapshot) {
  const Buffer out = zeros(12, u32);
  run(variables::kernel_ir_for(u32), Grid::linear(3, 3), {out});
  EXPECT_EQ(out.values(), (Numbers{0, 100, 7, 9, 1, 101, 9, 7, 2, 102, 7, 9}));
}

IRON_KERNEL_T(collatz, (u32), Tensor<T> out) {
  Value<T> n = program_id<0>() + 1;
  Value<T> steps;
  IRON_WHILE (n != 1) {
    IRON_IF(n % 2 == 0) {
      n /= 2;
    } IRON_ELSE {
      n = (3 * n) + 1;
    }
    steps++;
  }
  store(out[program_id<0>()], steps);
}

TEST_P(Control, AWhileConditionIsEvaluatedEachRound) {
  const Buffer out = zeros(100, u32);
  run(collatz::kernel_ir_for(u32), Grid::linear(100, 50), {out});
  EXPECT_EQ(out.values(), tabulate(100, [](std::size_t i) {
              int steps = 0;
              for (std::size_t n = i + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : (3 * n) + 1;
              return steps;
            }));
}

IRON_KERNEL_T(classify, (i32), Tensor<T> values) {
  const auto place = values[program_id<0>()];
  const auto x = load(place);
  IRON_IF(x < 0) {
    store(place, -1);
  } IRON_ELSE
  IRON_IF((x > 0) & !(x > 9)) {
    store(place, 1);
  } IRON_ELSE IRON_IF(x == 0) {
    IRON_RETURN;
  } IRON_ELSE {
    store(place, 2);
  }
  store(place, load(place) * 10);
}

TEST_P(Control, ElseChainsBindAsInCpp) {
  const Buffer values = filled({-5, 0, 5, 50}, i32);
  run(classify::kernel_ir_for(i32), Grid::linear(4, 4), {values});
  EXPECT_EQ(values.values(), (Numbers{-10, 0, 10, 20}));
}

IRON_KERNEL_T(digits, (i32), Tensor<T> out, Tensor<T> steps) {
  const auto append = [](const auto& counters) {
    Value<T> number;
    for (const auto i : counters) number = (number * 10) + cast<T>(i) + 2;
    return number;
  };
  store(out[0], append(range<i32>(-1, 4, 2)));
  store(out[1], append(range(5, 0, -2)));
  store(out[2], append(range<i32>(1, -2, -1)));
  store(out[3], append(range(3, 3)));
  store(out[4], append(range(3, -2, load(steps[0]))));
  store(out[5], append(range(0, 3, load(steps[1]))));
  store(out[6], append(range<u64>(0x1'0000'0000, 0x1'0000'0002)));
  const auto count = cast<u32>(load(steps[2]));
  store(out[7], append(range(count + 2, -1, -1)));
  store(out[8], append(range(count - 1, -1, -1)));
  store(out[9], append(range(count - 4, -1, -4)));
  store(out[10], append(range(0, 5, -load(steps[0]))));
  store(out[11], append(range(3, 3, load(steps[2]))));
  store(out[12], append(range<i64>(2, -2, Value<i64>(-1))));
}

TEST_P(Control, RangesCountUpAndDownAndNeverHangOnAStep) {
  const Buffer out = zeros(13, i32);
  const auto launch = [&](double first_step) {
    run(digits::kernel_ir_for(i32), Grid::linear(1, 1), {out, filled({first_step, -1, 0}, i32)});
  };
  launch(-2);
  EXPECT_EQ(out.values(), (Numbers{135, 753, 321, 0, 531, 0, 23, 432, 0, 0, 246, 0, 4321}));
  EXPECT_TRUE(fails(Error::Kind::assertion, [&] { launch(0); },
                    {"control_test.cpp:", "the step of this range is 0"}));
}

IRON_KERNEL_T(positions, (u32), Tensor<T> out, Scalar<u32> width, Scalar<u32> height) {
  const auto digits = [](const auto& x, const auto& y, const auto& z) {
    return x + (y * 100) + (z * 10000);
  };
  const auto thread = (((program_id<2>() * height) + program_id<1>()) * width) + program_id<0>();
  store<5>(out[5 * thread], Pack<T, 5>{digits(group_id<0>(), group_id<1>(), group_id<2>()),
                                       digits(local_id<0>(), local_id<1>(), local_id<2>()),
                                       digits(group_size<0>(), group_size<1>(), group_size<2>()),
                                       digits(group_count<0>(), group_count<1>(), group_count<2>()),
                                       (simd_id() * 100) + lane_id()});
}

Numbers positions_in(const Grid& grid) {
  const Dim3 total = grid.thread_count();
  Numbers values;
  for (std::uint64_t thread = 0; thread < total.volume(); ++thread) {
    const Dim3 place{thread % total.x, thread / total.x % total.y, thread / total.x / total.y};
    std::array<std::uint64_t, 5> fields{};
    std::uint64_t in_group = 0;
    for (std::size_t axis = 3; axis-- > 0;) {
      const std::uint64_t nominal = grid.group_size()[axis];
      const std::uint64_t size = std::min(nominal, total[axis] - (place[axis] / nominal * nominal));
      const std::array digits{place[axis] / nominal, place[axis] % nominal, size,
                              grid.group_count()[axis]};
      for (std::size_t k = 0; k < digits.size(); ++k)
        fields.at(k) = (fields.at(k) * 100) + digits.at(k);
      in_group = (in_group * size) + digits[1];
    }
    fields[4] = (in_group / 32 * 100) + (in_group % 32);
    values.insert(values.end(), fields.begin(), fields.end());
  }
  return values;
}

TEST_P(Control, PositionsFollowTheGridInThreeDimensions) {
  for (const Grid& grid :
       {Grid::groups({2, 3, 2}, {16, 4, 2}), Grid::threads({21, 10, 7}, {8, 7, 3})}) {
    const Dim3 total = grid.thread_count();
    const Buffer out = zeros(5 * total.volume(), u32);
    run(positions::kernel_ir_for(u32), grid, {out, total.x, total.y});
    EXPECT_EQ(out.values(), positions_in(grid));
  }
}

IRON_KERNEL_T(parameters, (f16), Tensor<f32> out, Scalar<T> half, Constant<u32> copies,
              Scalar<boolean> flag, Scalar<i8> small, Scalar<u64> large, Constant<f32> scale) {
  large >>= 40;
  for (unsigned k = 0; k < copies; ++k) {
    store(out[k], select(flag, cast<f32>(half) + cast<f32>(small) + cast<f32>(large), 0) *
                      scale.value_or(2));
  }
}

TEST_P(Control, ScalarsOfEveryWidthAndConstantsArrive) {
  const Buffer out = zeros(3, f32);
  run(parameters::kernel_ir_for(f16), Grid::linear(1, 1), {out, 0.5, true, -3, 9ULL << 40},
      {{"copies", 2}});
  EXPECT_EQ(out.values(), (Numbers{13, 13, 0}));
}

// Each of these names means something in MSL, in CUDA or in the code that Iron emits.
// NOLINTNEXTLINE(readability-identifier-naming)
IRON_KERNEL_T(awkward, (u32), Tensor<T> device, Scalar<T> thread, Scalar<T> v0, Scalar<T> threadIdx,
              Scalar<T> quotient, Scalar<T> lanes, Scalar<T> größe) {
  store(device[program_id<0>()],
        (thread + v0 + threadIdx + lanes + größe + program_id<0>()) / quotient);
}

TEST_P(Control, ParameterNamesCannotClashWithEmittedCode) {
  const Buffer out = zeros(2, u32);
  run(awkward::kernel_ir_for(u32), Grid::linear(2, 2), {out, 1, 2, 4, 2, 8, 16});
  EXPECT_EQ(out.values(), (Numbers{15, 16}));
}

// Counters are numbered in order, and the ninth would be `i8`.
IRON_KERNEL_T(nine_loops, (i8), Tensor<T> x, Scalar<u32> rounds) {
  for (int loop = 0; loop < 9; ++loop) {
    for (const auto i : range(0, rounds)) store(x[i], load(x[i]) + 1);
  }
}

TEST_P(Control, CounterNamesCannotClashWithTypes) {
  const Buffer x = zeros(2, i8);
  run(nine_loops::kernel_ir_for(i8), Grid::linear(1, 1), {x, 2});
  EXPECT_EQ(x.values(), (Numbers{9, 9}));
}

IRON_KERNEL_T(guarded_rounds, (i32, u32), Tensor<T> out, Scalar<T> start, Scalar<T> low,
              Scalar<T> high, Scalar<u32> rounds) {
  for (const auto round : range(0, rounds)) {
    const auto place = (round * 64) + local_id();
    const auto index = cast<T>(cast<u32>(start) + (2 * place));
    store(out[place], 1, (low <= index) & (index < high));
    barrier();
  }
}

// A CPU tests such a guard in the first and the last thread, between which the index may wrap.
TEST_P(Control, AGuardMayFailInAnyThreads) {
  for (const DType dtype : {i32, u32}) {
    const std::int64_t least = dtype == i32 ? -(1LL << 31) : 0;
    const std::int64_t most = least + (1LL << 32) - 1;
    for (const auto& [start, low, high] : {std::array{least, least, least + 254},
                                           {least, least + 129, most},
                                           {most - 150, least, most - 8},
                                           {most - 150, least + 8, most}}) {
      const Buffer out = zeros(192, dtype);
      run(guarded_rounds::kernel_ir_for(dtype), Grid::groups(1, 64), {out, start, low, high, 3});
      Numbers want;
      for (std::int64_t index = start; want.size() < 192; index += 2) {
        if (index > most) index -= 1LL << 32;
        want.push_back(low <= index && index < high ? 1 : 0);
      }
      EXPECT_EQ(out.values(), want) << start << " in " << low << " to " << high;
    }
  }
}

}  // namespace
}  // namespace iron::testing
