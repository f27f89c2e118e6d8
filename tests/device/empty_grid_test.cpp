#include "tests/support/expect.h"
#include "tests/support/on_device.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(EmptyGrid);

IRON_KERNEL_T(mark_first, (f32), Tensor<T> out, Scalar<u32> n) {
  require(n > 0, "n is positive");
  store(out[0], 1);
}

TEST_P(EmptyGrid, RunsNothingAndItsArgumentsAreStillChecked) {
  const Kernel kernel = mark_first::kernel_ir_for(f32);
  const Buffer out = zeros(1, f32);
  for (const Grid& grid :
       {Grid::linear(0, 32), Grid::groups({2, 0}, 32), Grid::threads({5, 1, 0}, 32)}) {
    run(kernel, grid, {out, 1});
    run(kernel, grid, {zeros(0, f32), 0});
  }
  EXPECT_EQ(out.values(), Numbers{0});
  EXPECT_TRUE(is_refused([&] { run(kernel, Grid::linear(0, 32), {out}); }, {"takes 2 arguments"}));
}

}  // namespace
}  // namespace iron::testing
