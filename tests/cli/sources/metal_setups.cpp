// Setups of the kernels in ../metal/kernels.metal, and of DSL kernels that `sim` finds fault with.
#include <iron/iron.h>

using namespace iron;

IRON_KERNEL_T(times, (f32), Tensor<T> input, Tensor<T> result, Scalar<T> by) {
  store(result[program_id<0>()], load(input[program_id<0>()]) * by);
}

IRON_KERNEL_T(no_barrier, (u32), Tensor<T> out) {
  const auto held = shared<u32>(64);
  store(held[local_id<0>()], 1);
  barrier();
  store(held[local_id<0>()], 1);
  store(out[local_id<0>()], load(held[63 - local_id<0>()]));  // RACE
}

static MetalKernel kernel(const char* name) { return metal_kernel("metal/kernels.metal", name); }

static TestBuffer numbers(const Key& name, const std::vector<double>& values, DType dtype) {
  return TestBuffer::from_values(name, values, dtype);
}

IRON_TEST("good/after the DSL", f32) {
  return TestSetup(times::kernel_ir_for(dt))
      .input(numbers("input", {1, 2, 3, 4}, dt))
      .expected(numbers("result", {2, 4, 20, 40}, dt))
      .constant("by", 2)
      .grid_1d(4, 4)
      .then(kernel("scale"))
      .view("x", "result")
      .view(1, "result", 8)
      .constant("factor", 10)
      .threads(2, 32);
}
IRON_TEST("good/fields", i64) {
  return TestSetup(kernel("fields"))
      .constant("args.tag", -1)
      .constant("args.strides", {1, 2, 3})
      .constant("args.inner.weight", 0.5)
      .constant("args.corner", {4, 5})
      .constant("size", {6, 7, 8})
      .input(numbers("list", {0, 0, 0, 9}, i32))
      .expected(numbers(3, {-1, 3, 2, 5, 8, 9}, dt))
      .grid_1d(1, 1);
}
IRON_TEST("good/function constants", i32) {
  return TestSetup(kernel("special"))
      .constant("has_bias", false)
      .constant("steps", {2, 3})
      .constant("base", 10)
      .expected(numbers("out", {16}, dt))
      .grid_1d(1, 1);
}
IRON_TEST("good/threadgroup memory", i32) {
  return TestSetup(kernel("reverse"))
      .input(numbers("data", {1, 2, 3, 4}, dt))
      .expected(numbers("data", {4, 3, 2, 1}, dt))
      .threadgroup_memory(0, 16)
      .grid_1d(4, 4);
}
IRON_TEST("good/textures", f32) {
  return TestSetup(kernel("shift"))
      .input(numbers("before", {1, 2, 3, 4}, dt))
      .expected(numbers("after", {2, 1, 4, 3}, dt))
      .texture("picture", "before", 2, 2)
      .texture(1, "after", 2, 2)
      .sampler("how", Sampler("repeat"))
      .threads({2, 2}, {2, 2});
}

// The kernel gives its header's number, its macro's, and whether fast maths is on.
static TestSetup options(const Kernel& chosen, const std::vector<double>& want) {
  return TestSetup(chosen).expected(numbers("out", want, i32)).grid_1d(1, 1);
}
IRON_TEST("good/manifest's options", i32) {
  return options(metal_kernel("src/options.metal", "options"), {1, 2, 1});
}
IRON_TEST("good/own options", i32) {
  return options(metal_kernel("src/options.metal", "options")
                     .include("own")
                     .define("MACRO", "20")
                     .fast_math(false),
                 {10, 20, 0});
}

static TestSetup racing() {
  return TestSetup(no_barrier::kernel_ir_for(u32))
      .expected(numbers("out", std::vector<double>(64, 1), u32))
      .grid_1d(64, 64);
}
IRON_TEST("good/allowed", u32) { return racing().allow(FindingKind::data_race); }
IRON_TEST("opts out", u32) { return racing().skip_on("sim"); }
IRON_TEST("found/race", u32) { return racing(); }
IRON_TEST("found/unwritten", f32) {
  return TestSetup(kernel("accumulate")).expected(numbers("out", {1}, dt)).grid_1d(1, 1);
}

IRON_TEST("bad/endless", u32) {
  const auto out = TestBuffer::zeros("out", 1, dt);
  return TestSetup(kernel("endless")).input(out).expected(out).grid_1d(1, 1);
}
IRON_TEST("bad/dtype", f32) {
  return TestSetup(kernel("twice_int")).expected(numbers("data", {1}, dt)).grid_1d(1, 1);
}
IRON_TEST("bad/no length", i32) {
  return TestSetup(kernel("reverse")).expected(numbers("data", {1}, dt)).grid_1d(1, 1);
}
IRON_TEST("bad/no fields", i64) {
  return TestSetup(kernel("fields")).expected(numbers("out", {1}, dt)).grid_1d(1, 1);
}
IRON_TEST("bad/device", u32) { return racing().skip_on("smi"); }
IRON_TEST("unknown kernel", i32) { return options(kernel("sacle"), {1}); }

static BenchSetup against(const MetalRef& reference) {
  return BenchSetup(times::kernel_ir_for(f32))
      .buffer(BenchBuffer::random("input", 256, f32))
      .buffer(BenchBuffer::zeros("result", 256, f32).output())
      .constant("by", 2)
      .grid_1d(256, 256)
      .reference(reference);
}
IRON_BENCH("right/by index", f32) { return against(MetalRef("metal/kernels.metal", "scale")); }
IRON_BENCH("right/in place", f32) {
  return BenchSetup(kernel("scale"))
      .buffer(BenchBuffer::random("data", 256, dt))
      .view("x", "data")
      .view("out", "data")
      .constant("factor", 2)
      .grid_1d(256, 256)
      .reference(MetalRef(kernel("twice_float4")).grid_1d(64, 64));
}
IRON_BENCH("wrong/own constant", f32) {
  return against(MetalRef(kernel("scale")).constant("factor", 3));
}
