// Where emitted MSL keeps clear of what Apple's compiler and GPUs do. `sim` would pass either way.
#include <iron/iron.h>

#include "compiler/generate.h"
#include "tests/support/expect.h"

namespace iron::testing {
namespace {

IRON_KERNEL_T(saturating, (f32), Tensor<T> x, Constant<boolean> is_fast) {
  if (is_fast.value_or(false)) fast_math();
  store(x[0], tanh(load(x[0])) + erf(load(x[1])));
}

IRON_KERNEL_T(voting, (u64), Tensor<T> x) {
  const auto value = load(x[program_id<0>()]);
  IRON_IF(value > 3) {
    store(x[program_id<0>()], simd_sum(value) + cast<T>(simd_ballot(value > 9)),
          simd_any(value > 5));
  }
}

std::string msl_of(const Kernel& kernel, const Constants& constants = {}) {
  return device::generate(kernel, device::Target::msl, {constants}).source.text();
}

TEST(Msl, TheMathModeKeepsInfinitiesAndComesBeforeAnyCode) {
  for (const bool is_fast : {false, true}) {
    const std::string msl = msl_of(saturating::kernel_ir_for(f32), {{"is_fast", is_fast}});
    const std::string start = msl.substr(0, msl.find("#include"));
    EXPECT_TRUE(contains(start, {is_fast ? "math_mode(relaxed)" : "math_mode(safe)"}));
    EXPECT_EQ(start.find("contract(off)") == std::string::npos, is_fast);
    EXPECT_TRUE(contains(msl, {"precise::tanh("}));
  }
}

TEST(Msl, VotesAreReductions) {
  const std::string msl = msl_of(voting::kernel_ir_for(u64));
  EXPECT_TRUE(contains(msl, {"simd_or("}));
  for (const char* vote : {"simd_ballot(", "simd_any(", "simd_all("})
    EXPECT_EQ(msl.find(vote), std::string::npos) << vote;
}

}  // namespace
}  // namespace iron::testing
