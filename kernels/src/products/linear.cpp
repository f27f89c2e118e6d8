// A linear layer, with its norm, bias, activation, gate and residual.
#include <iron/kernels/linear.h>

#include <utility>

#include "norm_launch.h"
#include "plan/run.h"
#include "products/layer_steps.h"
#include "products/product_tile.h"
#include "streaming.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// Adds up the products of each two rows' own pieces, which lie on the diagonal of their block.
static Tile<f32> unfolded(const Tile<f32>& sums, unsigned folds) {
  if (folds == 1) return sums;
  const auto [height, width] = sums.shape();
  const auto own = select(row_indices(height) % folds == column_indices(width) % folds, sums, 0.0f);
  return reduce_sum(reduce_sum(reshape(own, {height / folds, folds, width / folds, folds}), 1), 2);
}

// With `fold_count`, each row of both operands is seen as so many shorter ones. That gives a few
// rows more tiles, whose spare products cost nothing, where to split the sum would cost a trip
// through memory.
IRON_KERNEL(linear_tiles, Tensor<T> x, Tensor<T> weights, Tensor<T> bias, Tensor<T> residual,
            Tensor<T> out, Scalar<u32> m, Scalar<u32> n, Scalar<u32> k, Scalar<u32> x_stride,
            Scalar<u32> first_y, Constant<u32> tile_height, Constant<u32> tile_width,
            Constant<u32> tile_depth, Constant<boolean> tile_transposed, Constant<u32> fold_count,
            Constant<u64> layer_steps, Constant<boolean> streams_weights) {
  const ProductTile tile(tile_height, tile_width, tile_depth, tile_transposed);
  const LayerSteps steps = LayerSteps::from(layer_steps);
  const unsigned folds = fold_count.value_or(1);
  const TileShape shape(tile.height / folds, tile.width / folds);
  const auto row = group_id<0>() * shape.rows;
  const auto column = (first_y + group_id<1>()) * shape.columns;

  std::vector sums(steps.parts(), ProductSum(tile));
  for (const auto i : range(0, k, tile.depth)) {
    const auto inputs =
        load(View(x, m * folds, k, x_stride)(row * folds, i), {tile.height, tile.depth});
    for (unsigned part = 0; part < steps.parts(); ++part) {
      const View own(weights[part * n * folds * k], n * folds, k);
      sums[part].add(inputs, transpose(load_tile(own(column * folds, i), {tile.width, tile.depth},
                                                 streams_weights.value_or(false))));
    }
  }
  const auto result = steps.finish(
      [&](unsigned part) { return unfolded(sums[part].total(), folds); },
      [&](unsigned part) {
        return load(View(bias[part * n], 1, n)(0, column), {1, shape.columns});
      },
      [&] { return load(View(steps.residual_is_out ? out : residual, m, n)(row, column), shape); });
  store(View(out, m, n)(row, column), cast<T>(result));
}

static Constants folded_choices(const ProductSizes& sizes, unsigned folds) {
  const std::size_t height = ceil_div(sizes.m * folds, 16) * 16;
  return {{"tile_height", height},
          {"tile_width", 64},
          {"tile_depth", height <= 48 ? 256 : 128},
          {"group", 128}};
}

unsigned kernels::count_folds(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                              unsigned products) {
  constexpr std::size_t most_rows = 128;
  constexpr double cycles_to_unfold = 300;
  if (!is_hopper(device) || dt == f32 || 2 * sizes.m > most_rows) return 1;
  unsigned best = 1;
  auto least =
      static_cast<double>(product_choices(device, dt, sizes, TileKind::any, products)["cycles"]);
  for (unsigned folds = 2;
       folds <= 8 && folds * sizes.m <= most_rows && sizes.k % (std::size_t{8} * folds) == 0;
       folds *= 2) {
    const Constants own = folded_choices(sizes, folds);
    const TileSuggestion tile{64, static_cast<unsigned>(own["tile_height"]),
                              static_cast<unsigned>(own["tile_depth"]), 128};
    const double cycles =
        cycles_to_unfold + matmul_tile_cost(device, dt, tile, products * sizes.n * folds,
                                            sizes.m * folds, sizes.k / folds);
    if (cycles >= least) continue;
    best = folds;
    least = cycles;
  }
  return best;
}

void kernels::add_layer(Plan& plan, const DeviceInfo& device, const LayerProduct& product,
                        LayerSteps steps, float epsilon) {
  const ProductSizes& sizes = product.sizes;
  if (sizes.m == 1) return add_vector_layer(plan, device, product, steps, epsilon);
  const DType dt = plan.operand("out").dtype;
  const bool normalizes = std::exchange(steps.normalizes, false) && sizes.k > 0;
  if (normalizes) {
    plan.scratch("normalized", sizes.m * sizes.k, dt);
    add_rms_norm_launch(plan, device, product.x, "norm_weight", "normalized", epsilon);
  }
  const unsigned folds =
      product.x_stride == sizes.k ? count_folds(device, dt, sizes, steps.parts()) : 1;
  const Constants choices = folds > 1
                                ? folded_choices(sizes, folds)
                                : product_choices(device, dt, sizes, TileKind::any, steps.parts());
  Constants constants = tile_constants(device, choices);
  if (folds > 1) constants.set("tile_transposed", true);
  constants.set("fold_count", folds);
  constants.set("streams_weights",
                streams_right(device, {1, sizes.m * folds, steps.parts() * sizes.n, sizes.k},
                              bits_of(dt), choices));
  constants.set("layer_steps", steps.bits());
  in_parts(
      ceil_div(sizes.n * folds, choices["tile_width"]), [&](std::size_t first_y, std::size_t y) {
        plan.launch(
            linear_tiles::kernel_ir_for(dt),
            Grid::groups({ceil_div(sizes.m * folds, choices["tile_height"]), y}, choices["group"]),
            {normalizes ? "normalized" : product.x, product.weights, plan.if_declared("bias"),
             steps.residual_is_out ? Plan::Binding() : plan.if_declared("residual"), "out", sizes.m,
             sizes.n, sizes.k / folds, product.x_stride / folds, first_y},
            constants);
      });
}

namespace {

Plan linear_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const Shape& x,
                 const Shape& weights, LayerSteps steps, float epsilon) {
  require_dtype("x", dt);
  require_rank("x", x, 1);
  require_rank("weights", weights, 2, 2);
  require_epsilon(epsilon);
  if (weights[0] % steps.parts() != 0)
    refuse("gated weights must have an even number of rows, and have the shape " +
           to_string(weights));
  const Shape out = x.with(-1, weights[0] / steps.parts());
  Plan plan(layouts);
  plan.input("x", x, dt);
  plan.input("weights", weights.with(1, x[-1]), dt);
  if (steps.normalizes) plan.input("norm_weight", x[-1], dt);
  if (steps.has_bias) plan.input("bias", weights[0], dt);
  if (steps.has_residual) plan.input("residual", out, dt);
  plan.output("out", out, dt);
  steps.residual_is_out = steps.has_residual && !plan.read_in_place("residual").empty();
  if (out.volume() == 0) return plan;
  const ProductSizes sizes{1, out.volume() / out[-1], out[-1], x[-1]};
  const std::size_t x_stride = steps.normalizes || sizes.m == 1 ? sizes.k : take_matrix(plan, "x");
  add_layer(plan, device, {"x", x_stride, "weights", sizes}, steps, epsilon);
  return plan;
}

}  // namespace

void kernels::linear(const Queue& queue, const TensorView& x, const TensorView& weights,
                     const TensorView& out, const LinearOptions& options) {
  const LayerSteps steps{.activation = options.activation,
                         .normalizes = options.norm_weight.has_value(),
                         .has_bias = options.bias.has_value(),
                         .is_gated = options.gated,
                         .has_residual = options.residual.has_value()};
  run_strided(queue, "linear",
              {{"x", x},
               {"weights", weights},
               {"norm_weight", options.norm_weight},
               {"bias", options.bias},
               {"residual", options.residual},
               {"out", out}},
              linear_plan, x.dtype(), x.shape(), weights.shape(), steps, options.epsilon);
}

#ifndef IRON_KERNELS_LIBRARY

#include "products/oracle.h"

// The bias and the residual are two more terms of each sum.
static TestSetup linear_test(std::size_t m, std::size_t n, std::size_t k, DType dt) {
  const std::vector inputs{
      TestBuffer::random("x", m * k, dt), TestBuffer::random("weights", n * k, dt),
      TestBuffer::random("bias", n, dt), TestBuffer::random("residual", m * n, dt)};
  const auto term = [=, x = inputs[0].values(), weights = inputs[1].values(),
                     bias = inputs[2].values(),
                     residual = inputs[3].values()](std::size_t element, std::size_t i) {
    if (i >= k) return i == k ? bias[element % n] : residual[element];
    return x[(element / n * k) + i] * weights[(element % n * k) + i];
  };
  return sums_test(linear_plan(device_with(1), {}, dt, {m, k}, {n, k},
                               {.has_bias = true, .has_residual = true}, 0),
                   inputs, k + 2, 0, term);
}

IRON_TEST("linalg/linear", bf16) { return linear_test(61, 53, 131, dt); }
IRON_TEST("linalg/linear/one row", bf16) { return linear_test(1, 53, 1031, dt); }
IRON_TEST("linalg/linear/one row, many outputs", bf16) { return linear_test(1, 803, 651, dt); }

#endif
