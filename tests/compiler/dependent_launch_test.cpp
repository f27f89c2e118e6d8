// The code of a plan's kernels on sm_90, where each may start before the last has ended.
#include <gtest/gtest.h>
#include <iron/iron.h>

#include "runtime/compile.h"
#include "runtime/cuda/kernel_code.h"
#include "tests/support/nvrtc.h"

namespace iron::testing {
namespace {

using iron::detail::PlanRole;

IRON_KERNEL_T(stage_of_threads, (f32), Tensor<T> x, Tensor<T> y, Tensor<T> out, Scalar<u32> n) {
  IRON_ASSERT(n > 0, "there is work");
  IRON_IF(program_id() < n) {
    store(out[program_id()], load_once<4>(x[4 * program_id()])[3] + load(y[0]));
  }
}

IRON_KERNEL_T(stage_of_tiles, (f16), Tensor<T> a, Tensor<T> b, Tensor<T> out, Scalar<u32> n) {
  Tile<f32> sum({64, 64});
  for (const auto i : range(0, n, 64))
    sum += dot(load(View(a, n, n)(0, i), {64, 64}), load(View(b, n, n)(i, 0), {64, 64}));
  const auto bias = cast<f32>(load(View(b, 1, n)(0, 0), {1, 64}));
  store(View(out, n, n)(0, 0), cast<T>(sum + bias));
}

emit::Source stage_source(const Kernel& kernel, PlanRole role, int capability = 90) {
  return device::cuda::generate_for({.group = 128,
                                     .passes = {.role = role},
                                     .traced = device::trace_kernel(kernel, {}).function},
                                    {capability, 227 << 10})
      .source;
}

TEST(DependentLaunch, OnlyAPlansKernelsOnRecentGpusTakePart) {
  const Kernel kernel = stage_of_threads::kernel_ir_for(f32);
  const auto mentions = [&](PlanRole role, int capability, const char* words) {
    return stage_source(kernel, role, capability).kernel.find(words) != std::string::npos;
  };
  EXPECT_FALSE(mentions(PlanRole::only, 90, "release_successor"));
  EXPECT_FALSE(mentions(PlanRole::later, 89, "release_successor"));
  EXPECT_TRUE(mentions(PlanRole::later, 100, "await_predecessor"));
  EXPECT_TRUE(mentions(PlanRole::first, 90, "release_successor"));
  EXPECT_FALSE(stage_source(kernel, PlanRole::first).plan.awaits_predecessor);
  EXPECT_FALSE(stage_source(kernel, PlanRole::later, 89).plan.awaits_predecessor);
}

TEST(DependentLaunch, NothingReadsOrExitsBeforeTheWait) {
  if (const std::string reason = why_no_nvrtc(); !reason.empty()) GTEST_SKIP() << reason;
  for (const Kernel& kernel :
       {stage_of_threads::kernel_ir_for(f32), stage_of_tiles::kernel_ir_for(f16)}) {
    const emit::Source source = stage_source(kernel, PlanRole::later);
    EXPECT_TRUE(source.plan.awaits_predecessor);
    const std::string ptx = device::cuda::compile(source.text(), {90, device::cuda::Output::ptx},
                                                  device::KernelCache::standard());
    const std::size_t wait = ptx.find("griddepcontrol.wait");
    ASSERT_NE(wait, std::string::npos);
    for (const char* later :
         {"launch_dependents", "ld.global", "st.global", "cp.async", "exit;", "ret;"})
      EXPECT_GT(ptx.find(later), wait) << later;
    EXPECT_EQ(ptx.find(".nc"), std::string::npos) << "such a load may be moved before the wait";
    if (source.plan.persistent) {
      EXPECT_LT(ptx.find("mbarrier.init"), wait);
    }
  }
}

}  // namespace
}  // namespace iron::testing
