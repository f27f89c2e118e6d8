#include <cstdio>

#include "tests/support/allocations.h"
#include "tests/support/expect.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(Launch);

IRON_KERNEL(scale, Tensor<T> x, Tensor<T> out, Scalar<u32> factor,
            [[maybe_unused]] Tensor<T> spare) {
  store(out[program_id<0>()], load(x[program_id<0>()]) * cast<T>(factor));
}

TEST_P(Launch, WrongArgumentsAreRefusedBeforeAnythingRuns) {
  const Grid grid = Grid::linear(64, 32);
  const CompiledKernel kernel = device().compile(scale::kernel_ir_for(f32), grid);
  const Buffer x = filled(counting(100), f32);
  const Buffer out = zeros(64, f32);
  const auto refused = [&](const Grid& on, std::initializer_list<Argument> arguments,
                           std::string_view words) {
    return is_refused([&] { kernel.launch(on, arguments); }, {"scale_f32", words});
  };
  EXPECT_TRUE(
      refused(grid, {x, out}, "takes 4 arguments (x, out, factor, spare), and was given 2"));
  EXPECT_TRUE(refused(grid, {zeros(64, f16), out, 2, {}},
                      "'x' is a tensor of f32, and its buffer holds f16"));
  EXPECT_TRUE(refused(grid, {1.5, out, 2, {}}, "'x' is a tensor, and needs a buffer"));
  EXPECT_TRUE(refused(grid, {x, out, x, {}}, "'factor' is a scalar, and needs a number"));
  EXPECT_TRUE(refused(grid, {x, out, -1, {}}, "'factor' is u32, which cannot hold -1"));
  EXPECT_TRUE(refused(grid, {x, out, 2.5, {}}, "cannot hold 2.5"));
  EXPECT_TRUE(refused(grid, {BufferView(nullptr, 64, f32), out, 2, {}}, "null pointer"));
  EXPECT_TRUE(refused(grid, {BufferView(static_cast<char*>(x.data()) + 2, 64, f32), out, 2, {}},
                      "not aligned"));
  EXPECT_TRUE(
      refused(grid, {x.slice(0, 64), x.slice(36, 64), 2, {}}, "writes 'out', which overlaps 'x'"));
  EXPECT_TRUE(refused(Grid::linear(64, 64), {x, out, 2, {}}, "compiled for groups of 32"));
  EXPECT_TRUE(refused(Grid::threads(50, 32), {x, out, 2, {}}, "compiled for whole groups"));
  EXPECT_TRUE(refused(Grid::linear(65, 32), {x, out, 2, {}},
                      "would access out[95], and that buffer has 64 elements"));
  EXPECT_EQ(out.values(), Numbers(64));

  kernel.launch(Grid::linear(32, 32), {x, out, 2, {}});
  EXPECT_EQ(out.values(), tabulate(64, [](std::size_t i) { return i < 32 ? 2 * i : 0; }));
}

TEST_P(Launch, AllocatesNothing) {
  if (is_metal() || is_simulated_cuda())
    GTEST_SKIP() << "only launches on cpu and cuda allocate nothing";
  const Grid grid = Grid::linear(256, 256);
  const CompiledKernel kernel = device().compile(scale::kernel_ir_for(f32), grid);
  const Buffer x = filled(counting(256), f32);
  const Buffer out = zeros(256, f32);
  kernel.launch(grid, {x, out, 1, {}});
  const std::size_t before = allocations_on_this_thread();
  kernel.launch(grid, {x, out, 3, {}});
  EXPECT_EQ(allocations_on_this_thread(), before);
  EXPECT_EQ(out.values()[5], 15);
  EXPECT_GT(allocations_on_this_thread(), before);
}

IRON_KERNEL_T(rows, (f32), Tensor<T> out, Scalar<u32> n, Scalar<u32> step,
              Scalar<u32> checked_only) {
  require((group_size<0>() == 32) & (checked_only % 4 == 0), "a row is one SIMD-group");
  for (const auto i : range(local_id<0>(), n, step)) store(out[(group_id<0>() * n) + i], 1);
}

TEST_P(Launch, AKernelStatesWhatItNeeds) {
  const Buffer out = zeros(256, f32);
  const auto launch = [&](std::uint64_t group, unsigned n, unsigned step, Argument checked) {
    return [=] { run(rows::kernel_ir_for(f32), Grid::groups(2, group), {out, n, step, checked}); };
  };
  EXPECT_TRUE(is_refused(launch(64, 128, 32, 0),
                         {"launch_test.cpp:", "2 groups of 64", "a row is one SIMD-group"}));
  EXPECT_TRUE(is_refused(launch(32, 128, 32, 3), {"a row is one SIMD-group"}));
  EXPECT_TRUE(is_refused(launch(32, 128, 32, {}), {"'checked_only' is a scalar"}));
  EXPECT_TRUE(is_refused(launch(32, 128, 0, 0), {"the step of this range is 0"}));
  EXPECT_TRUE(is_refused(launch(32, 160, 32, 0), {"would access out[", "has 256 elements"}));
  launch(32, 128, 32, 8)();
  EXPECT_EQ(out.values(), Numbers(256, 1));
}

IRON_KERNEL_T(checked_gather, (u32), Tensor<T> indices, Tensor<T> out, Scalar<u32> n) {
  const auto index = load(indices[program_id<0>()]);
  IRON_ASSERT(index < n, "100% \"sure\"");
  store(out[program_id<0>()], load(indices[index]));
}

TEST_P(Launch, AFailedAssertionNamesItsLineAndThreadAndTheDeviceGoesOn) {
  Numbers indices = counting(512);
  indices[301] = 4e9;
  const Buffer out = zeros(512, u32);
  const auto launch = [&] {
    run(checked_gather::kernel_ir_for(u32), Grid::linear(512, 128),
        {filled(indices, u32), out, 512});
  };
  const char* thread = is_on("metal") ? "`sim` names the thread" : "program_id 301, 0, 0";
  EXPECT_TRUE(fails(Error::Kind::assertion, launch,
                    {"launch_test.cpp:", "`index < n` is false: 100% \"sure\"", thread}));
  indices[301] = 301;
  launch();
  EXPECT_EQ(out.values(), indices);
}

// They are more than Metal has buffers, so there the 32-bit ones go in pairs.
IRON_KERNEL_T(crowded, (f32), Scalar<T> real, Tensor<T> out, Scalar<i64> wide, Scalar<i32> negative,
              Scalar<u32> s0, Scalar<u32> s1, Scalar<u32> s2, Scalar<u32> s3, Scalar<u32> s4,
              Scalar<u32> s5, Scalar<u32> s6, Scalar<u32> s7, Scalar<u32> s8, Scalar<u32> s9,
              Scalar<u32> s10, Scalar<u32> s11, Scalar<u32> s12, Scalar<u32> s13, Scalar<u32> s14,
              Scalar<u32> s15, Scalar<u32> s16, Scalar<u32> s17, Scalar<u32> s18, Scalar<u32> s19,
              Scalar<u32> s20, Scalar<u32> s21, Scalar<u32> s22, Scalar<u32> s23, Scalar<u32> s24,
              Scalar<u32> s25, Scalar<u32> s26, Scalar<u32> s27, Scalar<u32> s28) {
  store(out[0], real);
  store(out[1], cast<T>(wide));
  store(out[2], cast<T>(negative));
  for (unsigned place = 3;
       const auto* scalar :
       {&s0,  &s1,  &s2,  &s3,  &s4,  &s5,  &s6,  &s7,  &s8,  &s9,  &s10, &s11, &s12, &s13, &s14,
        &s15, &s16, &s17, &s18, &s19, &s20, &s21, &s22, &s23, &s24, &s25, &s26, &s27, &s28})
    store(out[place++], cast<T>(*scalar));
}

TEST_P(Launch, EachOfManyScalarsArrives) {
  const Buffer out = zeros(32, f32);
  run(crowded::kernel_ir_for(f32), Grid::linear(1, 1),
      {-0.5, out, -(1LL << 40), -2, 3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
       16,   17,  18,           19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31});
  std::vector<double> want{-0.5, -0x1p40, -2};
  for (int value = 3; value < 32; ++value) want.push_back(value);
  EXPECT_EQ(out.values(), want);
}

IRON_KERNEL_T(chatty, (f16), Scalar<T> x, Scalar<i64> large) {
  IRON_IF(program_id<0>() == 37) {
    print(R"(%s "{{{}}}" {} {} {} {}\)", program_id<0>(), x, large, x > 1, 7);
  }
}

TEST_P(Launch, PrintKeepsItsTextAsText) {
  ::testing::internal::CaptureStdout();
  run(chatty::kernel_ir_for(f16), Grid::linear(64, 64), {1.5, -(1LL << 40)});
  std::fflush(stdout);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "%s \"{37}\" 1.5 -1099511627776 1 7\\\n");
}

TEST_P(Launch, BuffersCheckTheirRanges) {
  const Buffer buffer = zeros(4, u32);
  std::array<std::byte, 8> bytes{};
  EXPECT_TRUE(is_refused([&] { buffer.read(bytes, 12); }, {"8 bytes from byte 12", "16 bytes"}));
  EXPECT_TRUE(is_refused([&] { buffer.slice(3, 2); }, {"2 elements from element 3"}));
  EXPECT_TRUE(is_refused([&] { buffer.write_values({1, 2, 3, -4}); }, {"element 3 is -4", "u32"}));
  EXPECT_TRUE(is_refused([&] { zeros(std::size_t{1} << 62, f32); }, {"limit of 1 TiB"}));
  EXPECT_TRUE(fails(Error::Kind::system, [&] { zeros(std::size_t{1} << 40, u8); }, {}));
  EXPECT_TRUE(is_refused(
      [&] { device().compile(scale::kernel_ir_for(f32), Grid::linear(1, 1), {{"factor", 2}}); },
      {"no Constant named 'factor'"}));
}

TEST(Devices, AnUnknownOrAbsentOneSaysWhy) {
  EXPECT_TRUE(
      is_refused([] { Device::open("cdua"); }, {"unknown device 'cdua'", "did you mean 'cuda'"}));
  EXPECT_TRUE(fails(Error::Kind::system, [] { Device::open("cuda:99"); },
                    {"'cuda:99' is unavailable", "NVIDIA driver"}));
#ifndef __APPLE__
  EXPECT_TRUE(fails(Error::Kind::system, [] { Device::open("metal"); },
                    {"'metal' is unavailable", "needs macOS"}));
#endif
  EXPECT_TRUE(Device::best().info().available);
}

}  // namespace
}  // namespace iron::testing
