#include "runtime/tuning/fingerprint.h"

#include <gtest/gtest.h>
#include <iron/iron.h>

#include <set>

namespace iron::testing {
namespace {

// Each step is four bits, from the lowest: 1 and 2 load, 3 is a barrier, 4 stores, and 5
// stores in a branch.
IRON_KERNEL_T(stepped, (f32), Tensor<T> x, Tensor<T> y, Constant<u32> steps) {
  const auto i = local_id<0>();
  std::array<std::optional<Value<f32>>, 2> loaded;
  for (unsigned rest = steps; rest != 0; rest >>= 4) {
    const unsigned step = rest & 15;
    if (step <= 2) loaded.at(step - 1).emplace(load(x[i + step]));
    if (step == 3) barrier();
    if (step == 4) store(x[i], 1);
    if (step == 5) {
      IRON_IF(i == 0) {
        store(x[i], 2);
      }
    }
  }
  store(y[i], loaded[0].value_or(0.0f) - loaded[1].value_or(0.0f));
}

std::string fingerprint(unsigned steps) {
  return device::fingerprint_of(stepped::kernel_ir_for(f32), {{"steps", steps}});
}

TEST(Fingerprint, IgnoresTheOrderOfLoadsAndNotThatOfEffects) {
  EXPECT_EQ(fingerprint(0x4312), fingerprint(0x4321));
  const std::array orders{0x4312U, 0x4123U, 0x3412U, 0x1432U, 0x2431U, 0x5312U, 0x3512U, 0x1532U};
  std::set<std::string> distinct;
  for (const unsigned steps : orders) distinct.insert(fingerprint(steps));
  EXPECT_EQ(distinct.size(), orders.size());
}

}  // namespace
}  // namespace iron::testing
