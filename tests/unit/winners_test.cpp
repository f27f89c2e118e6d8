// A program's use of a tuning file.
#include "runtime/tuning/winners.h"

#include <gtest/gtest.h>
#include <iron/iron.h>

#include "harness/setup/winner_device.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

IRON_KERNEL(scaled, Tensor<T> x, Constant<u32> factor) {
  store(x[program_id<0>()], load(x[program_id<0>()]) * static_cast<unsigned>(factor));
}

DeviceInfo gpu(const std::string& driver = "12.0") {
  return {"cuda", "A GPU, sm_90, 2 multiprocessors, driver for CUDA " + driver};
}

Tuning tuning_at(std::vector<std::size_t> shape, DType dtype = f32) {
  return Tuning(scaled::kernel_ir_for(dtype), std::move(shape))
      .vary("factor", {1, 2, 3})
      .vary_group({32, 64});
}

// Has a factor of 2 at 100 by 100, and of 3 at 10000 by 100.
Winners saved(const std::string& fingerprint = "") {
  std::vector<detail::StoredWinner> winners;
  for (const auto& [rows, factor] : {std::pair(100U, 2), {10000U, 3}}) {
    detail::StoredWinner& winner =
        winners.emplace_back(detail::StoredWinner{{"scaled", "f32", ""},
                                                  "cuda",
                                                  detail::hardware_of(gpu()),
                                                  {rows, 100},
                                                  {{"factor", factor}, {"group", 64}}});
    detail::take_fingerprint(winner, scaled::kernel_ir_for(f32));
    if (!fingerprint.empty()) winner.fingerprint = fingerprint;
  }
  const TemporaryDirectory folder;
  detail::replace_winners(folder.path() / "tuning.json", folder.path() / "lock", winners,
                          [](const auto& /*old*/) { return true; });
  return Winners::load(folder.path() / "tuning.json");
}

TEST(Winners, TheNearestShapeServesOnTheSameHardwareWithAnyDriver) {
  const Choice choice = tuning_at({7, 100}).choose(saved(), gpu("13.0"));
  EXPECT_TRUE(choice.is_tuned());
  EXPECT_EQ(choice.warning(), "");
  EXPECT_EQ(tune::candidate_id(choice.values()), "factor=2,group=64");
  EXPECT_EQ(tune::candidate_id(choice.constants()), "factor=2");
  EXPECT_EQ(tuning_at({1001, 100}).choose(saved(), gpu())["factor"], 3U);
}

TEST(Winners, WhatWasNotTunedGetsTheDefaults) {
  const Winners winners = saved();
  const auto no_threes = [](const Constants& c) { return c["factor"] != 3; };
  for (const Choice& choice : {tuning_at({100, 100}).choose(winners, {"cuda", "Another GPU"}),
                               tuning_at({100, 100}, f16).choose(winners, gpu()),
                               tuning_at({100, 100}).variant("causal").choose(winners, gpu()),
                               tuning_at({201, 100}).reach(2).choose(winners, gpu()),
                               tuning_at({9999, 100}).where(no_threes).choose(winners, gpu()),
                               tuning_at({100, 100}).choose(Winners(), gpu())}) {
    EXPECT_FALSE(choice.is_tuned());
    EXPECT_EQ(tune::candidate_id(choice.values()) + choice.warning(), "factor=1,group=32");
  }
  EXPECT_TRUE(tuning_at({200, 50}).reach(2).choose(winners, gpu()).is_tuned());
}

TEST(Winners, TheFileTellsTheArchitectureOfItsDevices) {
  const auto device_of = [](const char* kind, const char* hardware) {
    const DeviceInfo device = runner::device_of({{}, kind, hardware});
    return std::tuple(device.architecture, device.processors, device.shared_bytes);
  };
  EXPECT_EQ(device_of("cuda", "NVIDIA B200, sm_100, 148 multiprocessors"),
            std::tuple("sm_100", 148U, 227U << 10));
  EXPECT_EQ(device_of("cpu", "Xeon 6, 2 cores, AVX-512"), std::tuple("", 2U, 0U));
}

TEST(Winners, AStaleOneIsUsedWithAWarning) {
  const Choice choice = tuning_at({100, 100}).choose(saved("of older code"), gpu());
  EXPECT_EQ(choice["factor"], 2U);
  EXPECT_TRUE(contains(choice.warning(), {"scaled f32 in tuning.json is stale"}));
}

}  // namespace
}  // namespace iron::testing
