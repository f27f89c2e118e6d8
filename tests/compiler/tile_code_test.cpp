// Which instructions a `dot` becomes on each GPU. None of this needs one.
#include <iron/iron.h>

#include "compiler/generate.h"
#include "runtime/cuda/architecture.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/resources.h"
#include "runtime/store/open_store.h"
#include "tests/support/expect.h"
#include "tests/support/nvrtc.h"

namespace iron::testing {
namespace {

using device::Target;

IRON_KERNEL(gemm, Tensor<T> a, Tensor<T> b, Tensor<T> c, Scalar<u32> n, Constant<u32> height,
            Constant<u32> width, Constant<u32> depth, Constant<boolean> tf32) {
  const auto row = group_id<0>() * height;
  const auto column = group_id<1>() * width;
  Tile<f32> sum({height, width});
  for (const auto i : range(0, n, depth)) {
    sum += dot(load(View(a, n, n)(row, i), {height, depth}),
               load(View(b, n, n)(i, column), {depth, width}),
               tf32.value_or(false) ? Precision::tf32 : Precision::full);
  }
  store(View(c, n, n)(row, column), cast<T>(sum));
}

struct Case {
  DType dtype;
  unsigned height = 64;
  unsigned width = 64;
  unsigned depth = 32;
  unsigned group = 128;
  bool tf32 = false;
};

// `gpu` is "metal", or an NVIDIA architecture.
emit::Source source_for(std::string_view gpu, const Case& c) {
  device::Specialization specialization{
      {{"height", c.height}, {"width", c.width}, {"depth", c.depth}, {"tf32", c.tf32}}, c.group};
  if (gpu != "metal") specialization.passes.gpu = device::cuda::architecture_named(gpu);
  return device::generate(gemm::kernel_ir_for(c.dtype), gpu == "metal" ? Target::msl : Target::cuda,
                          specialization)
      .source;
}

class CudaTileCode : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const std::string reason = why_no_nvrtc(); !reason.empty()) GTEST_SKIP() << reason;
  }

  // Returns the PTX, once it has been assembled with no spills.
  static std::string ptx_for(std::string_view gpu, const Case& c) {
    const emit::Source source = source_for(gpu, c);
    const int capability = device::cuda::architecture_named(gpu).capability;
    EXPECT_EQ(device::cuda::resources_of(source, capability, *device::open_code_store())
                  .spill_store_bytes,
              0U);
    return device::cuda::compile(source.text(), {capability, device::cuda::Output::ptx},
                                 device::KernelCache::standard());
  }
};

TEST_F(CudaTileCode, HopperHasWgmmaAndTheCopyEngine) {
  const std::string ptx = ptx_for("sm_90", {bf16, 128, 128, 64, 256});
  EXPECT_TRUE(contains(ptx, {".target sm_90a", "wgmma.mma_async", "cp.async.bulk.tensor"}));
  EXPECT_FALSE(contains(ptx, {"mma.sync.aligned"}));
}

TEST_F(CudaTileCode, OtherCardsHaveMmaAndAsynchronousCopies) {
  for (const auto& [gpu, c, instruction] :
       {std::tuple("sm_80", Case{bf16, 128, 256, 64, 256}, "m16n8k16.row.col.f32.bf16.bf16.f32"),
        {"sm_89", {f16}, "m16n8k16.row.col.f32.f16.f16.f32"}}) {
    const std::string ptx = ptx_for(gpu, c);
    EXPECT_TRUE(contains(
        ptx, {"mma.sync.aligned", instruction, "ldmatrix", "cp.async.cg", "cp.async.wait_group"}));
    EXPECT_FALSE(contains(ptx, {"wgmma"}));
  }
}

TEST_F(CudaTileCode, HopperHasMmaForWhatWgmmaCannotTake) {
  EXPECT_TRUE(contains(ptx_for("sm_90", {f16, 16}), {"mma.sync.aligned", "cp.async.bulk.tensor"}));
  EXPECT_TRUE(contains(ptx_for("sm_90", {f16, 64, 64, 32, 64}),
                       {"mma.sync.aligned", "cp.async.wait_group"}));
}

TEST_F(CudaTileCode, F32IsCutToTf32OnlyWhenTheAuthorAsks) {
  for (const char* gpu : {"sm_80", "sm_90"}) {
    const std::string full = ptx_for(gpu, {f32});
    EXPECT_TRUE(contains(full, {"fma.rn.f32", "cp.async"}));
    EXPECT_FALSE(contains(full, {"tf32"}));
    EXPECT_TRUE(contains(ptx_for(gpu, {.dtype = f32, .tf32 = true}), {"f32.tf32.tf32.f32"}));
  }
}

// A step of these tiles takes 8, 48 and 96 KiB.
TEST(TileCode, RingsHaveMoreSlotsForSmallerTilesAndNoneWithoutRoom) {
  EXPECT_EQ(source_for("sm_86", {bf16}).plan.shared_bytes, 4U * 8 << 10);
  EXPECT_EQ(source_for("sm_86", {bf16, 128, 256, 64, 256}).plan.shared_bytes, 2U * 48 << 10);
  const emit::Source deep = source_for("sm_86", {bf16, 128, 256, 128, 256});
  EXPECT_EQ(deep.plan.shared_bytes, 96U << 10);
  EXPECT_FALSE(contains(deep.text(), {"cp.async"}));
}

TEST(TileCode, ThreadsThatLoadFromASlotFenceBeforeTheyReleaseIt) {
  for (const Case& c : {Case{f16, 16}, {f32}}) {
    const std::string text = source_for("sm_90", c).text();
    const std::size_t release = text.rfind("mbarrier_arrive(", text.rfind("tma_wait_reads<0>"));
    EXPECT_GT(text.rfind("proxy_fence();", release), text.rfind("mbarrier_wait(", release));
  }
}

// The code for a launch on 132 multiprocessors, with tiles of 128.
std::string specialized_gemm(Dim3 groups, std::uint64_t n) {
  device::Specialization specialization{{{"height", 128}, {"width", 128}, {"depth", 64}}, 256};
  specialization.passes.gpu = device::cuda::architecture_named("sm_90");
  specialization.passes.gpu.multiprocessors = 132;
  specialization.example = {groups, {1024, 1024, 1024, n}};
  return device::generate(gemm::kernel_ir_for(bf16), Target::cuda, specialization).source.kernel;
}

TEST(TileCode, ABriefWaveStreamsWhatFewGroupsReadAndHasNoPairs) {
  const std::string brief = specialized_gemm({4, 32}, 2048);
  EXPECT_TRUE(contains(brief, {"tma_load<false,true>(b,", "tma_load<false,false>(a,"}));
  EXPECT_FALSE(contains(brief, {"__cluster_dims__"}));
  for (const std::string& other :
       {specialized_gemm({4, 32}, 16384), specialized_gemm({4, 64}, 4096)}) {
    EXPECT_TRUE(contains(other, {"__cluster_dims__"}));
    EXPECT_FALSE(contains(other, {",true>("}));
  }
}

TEST(TileCode, TheHostDividesForTheScheduler) {
  EXPECT_TRUE(contains(source_for("sm_90", {bf16, 128, 128, 64, 256}).kernel, {"quotient("}));
  for (const Dim3 groups : {Dim3(2, 2), Dim3(40, 40)})
    EXPECT_FALSE(contains(specialized_gemm(groups, 8192), {"quotient("}));
}

// Like attention, and perhaps with an array in its loop, or a wait for its turn.
IRON_KERNEL_T(chained, (f16), Tensor<T> x, Tensor<T> out, Tensor<u32> turn, Scalar<u32> n,
              Constant<boolean> has_array, Constant<boolean> waits) {
  const View rows(x, n, 128);
  const auto own = load(rows(group_id<0>() * 128, 0), {128, 128});
  if (waits.value_or(false)) {
    IRON_WHILE (atomic_load(turn[0]) < group_id<0>()) {
    }
    barrier();
  }
  Tile<f32> sum({128, 128});
  for (const auto i : range(0, n, 128)) {
    auto scores = dot(own, transpose(load(rows(i, 0), {128, 128})));
    if (has_array.value_or(false)) {
      const auto bias = shared<f32>(512);
      store(bias[local_id<0>()], cast<f32>(i));
      scores += load(View(bias, 1, 128)(0, 0), {1, 128});
    }
    sum += dot(cast<T>(scores), load(rows(n - i, 0), {128, 128}));
  }
  store(View(out, n, 128)(group_id<0>() * 128, 0), cast<T>(sum));
}

abi::LaunchPlan chained_plan(const Constants& constants) {
  device::Specialization specialization{constants, 256};
  specialization.passes.gpu = device::cuda::architecture_named("sm_90");
  return device::generate(chained::kernel_ir_for(f16), Target::cuda, specialization).source.plan;
}

TEST(TileCode, GroupsThatMayWaitForEachOtherAreNotPaired) {
  EXPECT_EQ(chained_plan({}).cluster, 2U);
  EXPECT_EQ(chained_plan({{"waits", true}}).cluster, 1U);
}

TEST(TileCode, RingsLeaveRoomForArraysInALoop) {
  EXPECT_LE(chained_plan({{"has_array", true}}).shared_bytes, 227U << 10);
}

TEST(TileCode, MetalHasSimdgroupMatricesWithinItsMemory) {
  for (const Case& c : {Case{f16}, {bf16, 128, 256, 64, 256}, {f32, 128, 128, 64, 256}}) {
    const emit::Source source = source_for("metal", c);
    EXPECT_TRUE(contains(source.text(), {"simdgroup_multiply_accumulate("}));
    EXPECT_LE(source.plan.shared_bytes, 32U << 10);
  }
}

}  // namespace
}  // namespace iron::testing
