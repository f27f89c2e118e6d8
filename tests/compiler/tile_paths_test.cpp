// Which way each of a kernel's tiles goes on Hopper, by its remarks and its instructions.
#include <gtest/gtest.h>
#include <iron/iron.h>

#include "compiler/generate.h"
#include "examples/tiles/src/attention_backward.h"
#include "examples/tiles/src/linear.h"
#include "examples/tiles/src/softmax.h"
#include "runtime/cuda/architecture.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/resources.h"
#include "runtime/store/open_store.h"
#include "tests/support/expect.h"
#include "tests/support/nvrtc.h"

namespace iron::testing {
namespace {

emit::Source hopper_source(const Kernel& kernel, unsigned threads,
                           const Constants& constants = {}) {
  device::Specialization specialization{constants, threads};
  specialization.passes.gpu = device::cuda::architecture_named("sm_90");
  return device::generate(kernel, device::Target::cuda, specialization).source;
}

std::string remarks_of(const emit::Source& source) {
  std::string text;
  for (const ir::Remark& remark : source.remarks) text += remark.text + '\n';
  return text;
}

void expect_no_spills(const emit::Source& source) {
  if (!why_no_nvrtc().empty()) return;
  EXPECT_EQ(device::cuda::resources_of(source, 90, *device::open_code_store()).spill_store_bytes,
            0U);
}

TEST(TilePaths, GatheredRowsAreCopiedByTheProducer) {
  const emit::Source source = hopper_source(linear_experts::kernel_ir_for(bf16), 256,
                                            {{"tile_m", 128}, {"tile_n", 256}, {"tile_k", 64}});
  EXPECT_TRUE(contains(
      remarks_of(source),
      {"gather from x: cp.async in a producer, 4 stages; not TMA, since its rows are gathered",
       "load of w: TMA, 4 stages", "store to out: TMA", "split-K"}));
  expect_no_spills(source);
}

TEST(TilePaths, WeightsAreDequantizedInPairsOnTheirWayFromARing) {
  const emit::Source source = hopper_source(linear_int4::kernel_ir_for(f16), 128);
  EXPECT_TRUE(contains(remarks_of(source),
                       {"load of codes: TMA", "load of scales: cp.async in a producer"}));
  EXPECT_EQ(occurrences(source.kernel, "pair_mul_f16("), 32U);
  EXPECT_EQ(occurrences(source.kernel, "f16_to_f32("), 0U);
}

TEST(TilePaths, Float8GoesToTheTensorCoresInPartsThatFitTheRegisters) {
  const emit::Source source = hopper_source(linear_relu::kernel_ir_for(f8e4m3), 256,
                                            {{"tile_m", 128}, {"tile_n", 256}, {"tile_k", 128}});
  EXPECT_TRUE(contains(source.prelude, {"m64n128k32.f32.e4m3.e4m3"}));
  expect_no_spills(source);
}

IRON_KERNEL_T(scaled_by_round, (f16), Tensor<T> a, Tensor<f32> scales, Tensor<f32> out,
              Scalar<u32> k) {
  Tile<f32> sum({64, 64});
  for (const auto i : range(0, k, 64)) {
    const auto part = load(View(a, 64, k)(0, i), {64, 64});
    sum += dot(part, transpose(part)) * load(scales[i / 64]);
  }
  store(View(out, 64, 64)(0, 0), sum);
}

TEST(TilePaths, ARoundsScalesAreLoadedWhereTheyAreWritten) {
  EXPECT_TRUE(contains(hopper_source(scaled_by_round::kernel_ir_for(f16), 128).kernel,
                       {"* __restrict__ a,", "f32* scales,"}));
}

TEST(TilePaths, ThreeWarpgroupsHaveAProducer) {
  const emit::Source source = hopper_source(linear_relu::kernel_ir_for(bf16), 384,
                                            {{"tile_m", 192}, {"tile_n", 240}, {"tile_k", 64}});
  EXPECT_EQ(source.plan.real_group_threads, 512U);
  EXPECT_TRUE(contains(source.prelude, {"m64n128k16", "m64n112k16"}));
}

TEST(TilePaths, AnAdditionInALoopIsATmaReduction) {
  const emit::Source source =
      hopper_source(attention_backward::kernel_ir_for(bf16), 256,
                    {{"head_size", 128}, {"tile_queries", 64}, {"tile_keys", 128}});
  EXPECT_TRUE(contains(remarks_of(source),
                       {"atomic_add to dq: TMA", "load of delta: cp.async in a producer"}));
  EXPECT_EQ(occurrences(source.kernel, "tma_wait_writes"), 0U);
  expect_no_spills(source);
}

TEST(TilePaths, LoopsWithNoProductTakeTurnsInOneRing) {
  const emit::Source source =
      hopper_source(long_softmax::kernel_ir_for(bf16), 512, {{"tile_n", 8192}});
  EXPECT_TRUE(contains(remarks_of(source),
                       {"load of x: cp.async, 3 stages", "store to out: 16 bytes a thread"}));
  EXPECT_LT(source.plan.shared_bytes, 4U * 16 << 10);
}

IRON_KERNEL_T(steady_operand, (f16), Tensor<T> a, Tensor<T> b, Tensor<f32> out, Scalar<u32> n,
              Constant<u32> kind) {
  const auto left = load(View(a, 64, 64)(0, 0), {64, 64});
  const auto ahead = cast<T>(left * left);
  Tile<f32> sum({64, 64});
  for (const auto i : range(0, n, 64)) {
    const auto right = load(View(b, n, 64)(i, 0), {64, 64});
    const unsigned which = kind.value_or(0);
    sum += dot(which == 0 ? ahead : cast<T>(left * (which == 1 ? left : right)), right);
  }
  store(View(out, 64, 64)(0, 0), sum);
}

TEST(TilePaths, NoLoopKeepsALeftOperandInItsRegisters) {
  const auto code = [](int kind) {
    return hopper_source(steady_operand::kernel_ir_for(f16), 128, {{"kind", kind}}).kernel;
  };
  EXPECT_EQ(occurrences(code(0), "_64_rn"), 0U);
  EXPECT_EQ(occurrences(code(1), "_64_rn"), occurrences(code(1), "renew("));
  EXPECT_GT(occurrences(code(2), "_64_rn"), 0U);
  EXPECT_EQ(occurrences(code(2), "renew("), 0U);
}

IRON_KERNEL_T(slow_paths, (f32), Tensor<T> x, Tensor<T> strided, Tensor<T> both, Tensor<T> chased,
              Tensor<T> out, Scalar<u32> n) {
  const auto places = column_indices(1024);
  Tile<T> sum = gather(x, places * 2) + gather(x, places, places % 3 == 0);
  for (const auto i : range(0, n, 1024)) {
    sum +=
        load(View(strided, 1, n, n, n)(0, i), {1, 1024}) + load(View(both, 1, n)(0, i), {1, 1024});
    sum += load(View(chased, 1, n)(0, cast<u32>(tile_max(sum))), {1, 1024});
  }
  store(View(both, 1, n)(0, 0), sum);
  store(View(out, 1, n)(0, 0), sum);
}

TEST(TilePaths, RemarksSayWhyAnAccessIsSlow) {
  EXPECT_TRUE(contains(remarks_of(hopper_source(slow_paths::kernel_ir_for(f32), 128)),
                       {"gather from x: one element at a time, since its indices",
                        "gather from x: one element at a time, since its mask",
                        "load of strided: 4 bytes a thread, since neither of the view's strides",
                        "load of both: not pipelined, since the kernel also writes",
                        "load of chased: not pipelined, since where it is"}));
}

}  // namespace
}  // namespace iron::testing
