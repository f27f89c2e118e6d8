#include "runtime/cpu/core_pinning.h"

#include <gtest/gtest.h>
#include <omp.h>

#ifdef __linux__
#include <sched.h>

namespace iron::device {
namespace {

int cores_allowed() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}

TEST(CorePinning, HoldsOnlyForItsLifetime) {
  const int before = cores_allowed();
  if (before != omp_get_max_threads()) GTEST_SKIP() << "the threads do not fill the cores";
  {
    const CorePinning pinning;
    EXPECT_EQ(cores_allowed(), 1);
  }
  EXPECT_EQ(cores_allowed(), before);
}

}  // namespace
}  // namespace iron::device
#endif
