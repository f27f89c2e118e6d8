// The `metal` device down to its interface with Metal, against stand-ins for that and for xcrun.
#include <iron/iron.h>

#include <cstdlib>

#include "harness/bench/benching.h"
#include "runtime/apple/metal_backend.h"
#include "runtime/apple/queue.h"
#include "runtime/store/open_store.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/support/expect.h"
#include "tests/support/mock_metal.h"

namespace iron::testing {
namespace {

using device::Hold;
using device::apple::Completion;
using Numbers = std::vector<double>;

class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name), old_(environment(name)) {
    ::setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_.empty() ? ::unsetenv(name_) : ::setenv(name_, old_.c_str(), 1); }

 private:
  const char* name_;
  std::string old_;
};

IRON_KERNEL_T(times, (f32), Tensor<T> x, Tensor<T> out, Scalar<f32> factor) {
  store(out[program_id<0>()], load(x[program_id<0>()]) * factor);
}

IRON_KERNEL_T(below_three, (u32), Tensor<T> x) {
  IRON_ASSERT(load(x[program_id<0>()]) < 3, "100% sure");
}

class MetalDevice : public ::testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo sim = device::describe_device("sim");
    if (!sim.available) GTEST_SKIP() << sim.description;
  }

  CompiledKernel compile(const char* name, const Constants& constants = {}) const {
    return metal.compile(metal_kernel(file, name), one, constants);
  }

  Kernel kernel_in(const std::string& text) const {
    write_file(folder.path() / "k.metal", "#include <metal_stdlib>\n" + text);
    return metal_kernel(folder.path() / "k.metal", "k");
  }

  std::string flags() const { return join(gpu->compiler_arguments, " "); }

  static constexpr const char* file = "tests/cli/metal/kernels.metal";
  TemporaryDirectory folder;
  Variable path{"PATH",
                std::filesystem::absolute("tests/apple").string() + ':' + environment("PATH")};
  std::shared_ptr<MockGpu> gpu = std::make_shared<MockGpu>();
  Variable cache{"IRON_CACHE_DIR", folder.path() / "cache"};  // The mock keeps the usual one.
  std::shared_ptr<device::Backend> backend = device::open_metal_on(gpu, device::open_code_store());
  Device metal = device::handle_of(backend);
  Grid one = Grid::linear(1, 1);
};

TEST_F(MetalDevice, PlansForTheCoresThatItHas) {
  gpu->claims.cores = 40;
  EXPECT_EQ(device::open_metal_on(gpu, device::open_code_store())->info().processors, 40U);
}

TEST_F(MetalDevice, TakesAVirtualGpuButNoAssertionThatCouldNotFailThere) {
  gpu->claims.name = "Apple Paravirtual device";
  gpu->claims.apple_family = 5;
  const Device virtual_gpu =
      device::handle_of(device::open_metal_on(gpu, device::open_code_store()));
  EXPECT_NO_THROW(virtual_gpu.compile(times::kernel_ir_for(f32), one));
  EXPECT_TRUE(fails(Error::Kind::system,
                    [&] { virtual_gpu.compile(below_three::kernel_ir_for(u32), one); },
                    {"below_three_u32 has an IRON_ASSERT"}));
  gpu->claims.apple_family = 0;  // Its host is not Apple silicon.
  EXPECT_TRUE(fails(Error::Kind::system,
                    [&] { device::open_metal_on(gpu, device::open_code_store()); },
                    {"an M1 or later"}));
}

TEST_F(MetalDevice, DescribesItselfOrSaysWhatItLacks) {
  EXPECT_EQ(metal.info().description, "Mock GPU, driver for macOS 15.0, Mock metal version 1");
  const auto open = [&] { device::open_metal_on(gpu, device::open_code_store()); };
  {
    const Variable nowhere("PATH", folder.path());
    EXPECT_TRUE(fails(Error::Kind::system, open, {"no xcrun on the PATH"}));
    write_file(folder.path() / "xcrun", "#!/bin/sh\necho no utility metal; exit 72\n");
    std::filesystem::permissions(folder.path() / "xcrun", std::filesystem::perms::owner_all);
    EXPECT_TRUE(fails(Error::Kind::system, open, {"status 72 (no utility metal)", "needs Xcode"}));
  }
  gpu->claims.apple_family = 5;
  EXPECT_TRUE(fails(Error::Kind::system, open, {"'Mock GPU'", "M1 or later"}));
}

TEST_F(MetalDevice, RunsADslKernelOnViewsWithBothKindsOfDispatch) {
  const Buffer x = metal.buffer_from({1, 2, 3, 4, 5, 6}, f32);
  const Buffer out = metal.buffer(8, f32);
  const CompiledKernel kernel = metal.compile(times::kernel_ir_for(f32), Grid::threads(3, 2));
  EXPECT_EQ(gpu->requested_threads, 2);
  EXPECT_TRUE(contains(flags(), {"-std=metal3.2 -fno-fast-math -ffp-contract=off"}));
  EXPECT_FALSE(contains(flags(), {"logging"}));
  kernel.launch(Grid::threads(3, 2), {x.slice(1, 5), out, 10});
  kernel.launch(Grid::groups(2, 2), {x, out.slice(4, 4), -1});
  EXPECT_EQ(out.values(), Numbers({20, 30, 40, 0, -1, -2, -3, -4}));
  EXPECT_EQ(gpu->counted_threads, std::vector({true, false}));
  EXPECT_EQ(gpu->command_buffers, std::vector<std::size_t>{2});
  EXPECT_TRUE(is_refused([&] { kernel.launch(Grid::groups(4, 2), {x, out, 1}); }, {"access x[7]"}));
}

TEST_F(MetalDevice, BindsByIndexAndSetsFunctionConstants) {
  const Buffer data = metal.buffer_from({1, 2, 3}, i32);
  compile("reverse").launch(Grid::linear(3, 3), {data, ThreadgroupBytes{12}});
  EXPECT_EQ(gpu->requested_threads, 0);
  compile("special", {{"has_bias", false}, {"steps[0]", 2}, {"steps[1]", 4}})
      .launch(one, {data.slice(1, 1), 30, {}});
  compile("special", {{"3", true}, {"7[0]", -1}, {"7[1]", 5}})
      .launch(one, {data.slice(2, 1), 100, data});
  EXPECT_EQ(data.values(), Numbers({3, 38, 98}));
  EXPECT_TRUE(is_refused([&] { compile("special"); }, {"'has_bias'"}));

  const Buffer out = metal.buffer(1, f32);
  const Kernel sum = kernel_in(
      "constant half3 v [[function_constant(9)]];\n"
      "kernel void k(device float* out [[buffer(30)]]) { *out = v.x + v.y + v.z; }");
  metal.compile(sum, one, {{"v[0]", 0.5}, {"v[1]", 2}, {"v[2]", 8}}).launch(one, {out});
  EXPECT_EQ(out.values(), Numbers{10.5});
}

TEST_F(MetalDevice, BindsTexturesAndSamplers) {
  const Buffer picture = metal.buffer_from({1, 2, 3, 4, 5, 6}, f32);
  const Buffer shifted = metal.buffer(6, f32);
  compile("shift").launch(
      Grid::threads({3, 2}, {3, 2}),
      {TextureView(picture, 3, 2), TextureView(shifted, 3, 2), Sampler("repeat")});
  EXPECT_EQ(shifted.values(), Numbers({2, 3, 1, 5, 6, 4}));
}

TEST_F(MetalDevice, MakesBuffersWhoseAddressesWereTakenResident) {
  const Buffer target = metal.buffer(2, i32);
  const Buffer pointers = metal.buffer(1, u64);
  const std::uint64_t address = metal.address_of(target.slice(1, 1));
  pointers.write(std::as_bytes(std::span(&address, 1)));
  const Kernel kernel = kernel_in(
      "struct Arguments { device int* out; };\n"
      "kernel void k(constant Arguments& arguments) { *arguments.out = 7; }");
  metal.compile(kernel, one).launch(one, {pointers});
  EXPECT_EQ(target.values(), Numbers({0, 7}));
  EXPECT_EQ(gpu->reachable_buffers, 1);
}

TEST_F(MetalDevice, KeepsLaunchesInOrderWithTheHostAndTheirBuffersAlive) {
  const CompiledKernel scale = compile("scale");
  const Buffer x = metal.buffer_from({1}, f32);
  const Buffer out = metal.buffer(3, f32);
  scale.launch(one, {x, out, 2});
  x.write_values({5});
  scale.launch(one, {x, out.slice(1, 1), 2});
  backend->clear(x.data(), x.size_bytes());
  const Buffer seven = metal.buffer_from({7}, f32);
  scale.launch(one, {metal.buffer_from({4}, f32), out.slice(2, 1), 2});
  EXPECT_EQ(out.values(), Numbers({2, 10, 8}));

  gpu->command_buffers.clear();
  const std::size_t capacity = device::apple::Queue::capacity;
  for (std::size_t i = 0; i <= capacity; ++i) scale.launch(one, {seven, seven, -1});
  EXPECT_EQ(seven.values(), Numbers{-7});
  EXPECT_EQ(gpu->command_buffers, std::vector<std::size_t>({capacity, 1}));
}

TEST_F(MetalDevice, RefusesWhatMetalCouldNotBind) {
  const CompiledKernel scale = compile("scale");
  const Buffer x = metal.buffer(2, f32);
  float own = 0;
  const BufferView freed = metal.buffer(1, f32).slice(0, 1);
  for (const BufferView& foreign : {BufferView(&own, 1, f32), BufferView(x.data(), 3, f32), freed})
    EXPECT_TRUE(is_refused([&] { scale.launch(one, {foreign, x, 1}); }, {"'x' is not inside"}));
  const Kernel with_tensor = kernel_in(
      "#include <metal_tensor>\n"
      "kernel void k(metal::tensor<device float, metal::dextents<int, 1>> t) { t[0] = 1; }");
  EXPECT_TRUE(is_refused([&] { metal.compile(with_tensor, one); }, {"'t'", "no tensors"}));
  EXPECT_TRUE(fails(Error::Kind::system, [&] { metal.buffer(std::size_t{1} << 32, u8); },
                    {"4294967296 bytes", "at most"}));

  gpu->max_threads = 64;
  const CompiledKernel padded =
      metal.compile(kernel_in("kernel void k(device int* out, threadgroup int* held) {\n"
                              "  threadgroup volatile int own[4096];\n"
                              "  own[*out] = 1, held[*out] = 2, *out = own[0] + held[0]; }"),
                    one);
  const Buffer out = metal.buffer(1, i32);
  const auto launch = [&](std::size_t threads, std::size_t bytes) {
    return [&, threads, bytes] {
      padded.launch(Grid::groups(1, threads), {out, ThreadgroupBytes{bytes}});
    };
  };
  EXPECT_TRUE(is_refused(launch(65, 16), {"65 threads", "its pipeline on this GPU allows 64"}));
  EXPECT_TRUE(is_refused(launch(1, 16385), {"32784 bytes", "held has 16400", "itself has 16384"}));
  launch(1, 16384)();
  EXPECT_EQ(out.values(), Numbers{3});
}

TEST_F(MetalDevice, CompilesAFileOnceUntilItsHeadersOrOptionsChange) {
  const Buffer out = metal.buffer(1, i32);
  const Path header = folder.path() / "more headers" / "base.h";
  write_file(header, "#define BASE 10\n");
  kernel_in("#include <base.h>\nkernel void k(device int* out) { *out = BASE + STEP; }");
  const auto result = [&](const char* step, bool fast = false) {
    const Kernel kernel = metal_kernel(folder.path() / "k.metal", "k")
                              .include(header.parent_path())
                              .define("STEP", step)
                              .fast_math(fast);
    metal.compile(kernel, one).launch(one, {out});
    return out.values().front();
  };
  EXPECT_EQ(result("1 + 1", true), 12);
  EXPECT_FALSE(contains(flags(), {"-fno-fast-math"}));
  EXPECT_EQ(result("1"), 11);

  const Variable refusal("MOCK_XCRUN_REFUSAL", "k.metal:1: error: no");
  EXPECT_EQ(result("1"), 11);
  const auto is_compiled_again = [&](const char* step) {
    return fails(Error::Kind::compile, [&] { result(step); }, {"`xcrun metal`", "1: error: no"});
  };
  EXPECT_TRUE(is_compiled_again("2"));
  write_file(header, "#define BASE 20\n");
  EXPECT_TRUE(is_compiled_again("1"));
}

TEST_F(MetalDevice, ReportsAssertionsLogsAndFailedCommandBuffers) {
  const CompiledKernel checked = metal.compile(below_three::kernel_ir_for(u32), one);
  EXPECT_TRUE(contains(flags(), {"-fmetal-enable-logging"}));
  const auto wait = [&] { metal.synchronize(); };
  checked.launch(one, {metal.buffer_from({3}, u32)});
  EXPECT_TRUE(fails(Error::Kind::assertion, wait,
                    {"metal_device_test.cpp:", "is false: 100% sure (in below_three_u32"}));

  const Buffer x = metal.buffer(1, u32);
  metal
      .compile(kernel_in("#include <metal_logging>\n"
                         "kernel void k() { metal::os_log_default.log_error(\"b\"); }"),
               one)
      .launch(one, {});
  EXPECT_TRUE(contains(flags(), {"-fmetal-enable-logging"}));
  gpu->next_completion = Completion{.log = {{"a\n"}, {"b", true}}};
  ::testing::internal::CaptureStdout();
  wait();
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "a\nb\n");

  checked.launch(one, {x});
  gpu->next_completion = Completion{"Page fault"};
  EXPECT_TRUE(fails(Error::Kind::fault, wait, {"below_three_u32: Page fault"}));
  EXPECT_NO_THROW(wait());
}

TEST_F(MetalDevice, TimesOnlyTheWorkAndByTheGpusClock) {
  const CompiledKernel scale = compile("scale");
  const Buffer x = metal.buffer(1, f32);
  const auto thrice = [&](Stream /*stream*/) {
    for (int i = 0; i < 3; ++i) {
      scale.launch(one, {x, x, 1});
      if (i == 1) metal.synchronize();
    }
  };
  scale.launch(one, {x, x, 1});
  EXPECT_EQ(backend->time(thrice, Hold::stream).time.value, 3e6 * gpu->seconds_per_dispatch);
  EXPECT_EQ(gpu->overwrites, 1);

  gpu->next_completion = Completion();
  EXPECT_TRUE(
      fails(Error::Kind::system, [&] { backend->time(thrice, Hold::stream); }, {"no timestamps"}));

  const auto on_host = [&](Stream /*stream*/) { backend->call_host([] {}); };
  EXPECT_TRUE(backend->time(on_host, Hold::stream).stalled);
  EXPECT_FALSE(backend->time(on_host, Hold::nothing).stalled);
  EXPECT_FALSE(backend->time(thrice, Hold::stream).stalled);
}

TEST_F(MetalDevice, ABenchIsComparedWithItsMetalReference) {
  const auto bench = [&](const MetalRef& reference) {
    const BenchSetup setup = BenchSetup(times::kernel_ir_for(f32))
                                 .buffer(BenchBuffer::random("x", 64, f32))
                                 .buffer(BenchBuffer::zeros("out", 64, f32).output())
                                 .constant("factor", 3)
                                 .grid_1d(64, 32)
                                 .reference(reference);
    runner::Implementations implementations(
        iron::detail::Access::data(setup), backend,
        [](const std::string& warning) { ADD_FAILURE() << warning; },
        [](std::string_view /*implementation*/) {});
    implementations.wait_for_compiler();
    return runner::run_bench(implementations, {}, {}, 0, {}).bench;
  };
  const events::Bench same = bench(MetalRef(file, "scale"));
  EXPECT_EQ(same.correct, true);
  EXPECT_EQ(same.median_us, 1e6 * gpu->seconds_per_dispatch);
  EXPECT_EQ(same.iron_pct, 100);
  EXPECT_EQ(bench(MetalRef(file, "scale").constant("factor", 4)).correct, false);
}

}  // namespace
}  // namespace iron::testing
