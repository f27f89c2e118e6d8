// Grids whose groups have unequal work, which Hopper's persistent groups take in another order.
#include <algorithm>

#include "compiler/generate.h"
#include "runtime/cuda/architecture.h"
#include "support/text.h"
#include "tests/support/expect.h"
#include "tests/support/matrices.h"

namespace iron::testing {
namespace {

DEVICE_SUITE(TileOrder);

// Each group counts its rounds in a product of ones, and adds that to its own place.
IRON_KERNEL_T(triangle, (f16), Tensor<T> ones, Tensor<f32> out, Constant<u32> axis,
              Constant<boolean> rises) {
  const unsigned along = axis.value_or(0);
  const std::array ids{group_id<0>(), group_id<1>(), group_id<2>()};
  const std::array counts{group_count<0>(), group_count<1>(), group_count<2>()};
  const auto own = (((ids[2] * counts[1]) + ids[1]) * counts[0]) + ids[0];
  const auto place = ids.at(along) * 16;
  Tile<f32> sum({64, 64});
  for (const auto i :
       rises.value_or(true) ? range(0, place + 16, 16) : range(place, counts.at(along) * 16, 16)) {
    const auto part = load(View(ones, 128, 1024)(own % 64, i), {64, 16});
    sum += dot(part, transpose(part));
  }
  const View results(out[own * 64], 64, 1);
  store(results(0, 0), load(results(0, 0), {64, 1}) + row_max(sum));
}

TEST_P(TileOrder, EachGroupOnASlopeRunsOnce) {
  const std::size_t many = is_on("cuda") ? 53 : 3;
  const Buffer ones = filled(Numbers(std::size_t{128} * 1024, 1), f16);
  for (const auto& [axis, rises, size] : {std::tuple(0U, true, Dim3(13, many, 1)),
                                          {0U, false, Dim3(11, 1, 1)},
                                          {1U, false, Dim3(many, 11, 2)},
                                          {2U, true, Dim3(1, many, 12)}}) {
    const Grid grid = Grid::groups(size, 128);
    const Buffer out = zeros(64 * size.volume(), f32);
    device()
        .compile(triangle::kernel_ir_for(f16), grid, {{"axis", axis}, {"rises", rises}})
        .launch(grid, {ones, out});
    device().synchronize();
    Numbers want;
    for (std::size_t own = 0; own < size.volume(); ++own) {
      const std::size_t place =
          Dim3(own % size.x, own / size.x % size.y, own / size.x / size.y)[axis];
      want.insert(want.end(), 64, 16 * static_cast<double>(rises ? place + 1 : size[axis] - place));
    }
    EXPECT_TRUE(out.values() == want) << to_string(size);
  }
}

TEST(Slope, IsFoundInTheBoundsOfALoop) {
  for (const auto& [axis, rises] : {std::pair(0U, true), {1U, false}, {2U, true}}) {
    device::Specialization specialization{{{"axis", axis}, {"rises", rises}}, 128};
    specialization.passes.gpu = device::cuda::architecture_named("sm_90");
    specialization.example = passes::ExampleLaunch{{12, 12, 12}, {1024, 1 << 20}};
    const device::Generated generated =
        device::generate(triangle::kernel_ir_for(f16), device::Target::cuda, specialization);
    const std::string words = formatted("groups ordered by their work, which {} along axis {}",
                                        rises ? "rises" : "falls", axis);
    EXPECT_EQ(std::ranges::count(generated.source.remarks, words, &ir::Remark::text), 1) << words;
  }
}

}  // namespace
}  // namespace iron::testing
