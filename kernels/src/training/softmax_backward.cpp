// The gradient of softmax.
#include <iron/kernels/softmax.h>

#include "plan/run.h"
#include "training/row_tiles.h"

using namespace iron;
using namespace iron::kernels;

IRON_KERNEL(softmax_gradients, Tensor<T> out, Tensor<T> d_out, Tensor<T> d_x, Scalar<u32> rows,
            Scalar<u32> n, Constant<u32> tile_height, Constant<u32> tile_width,
            Constant<boolean> is_long) {
  const TileShape shape(tile_height.value_or(1), tile_width.value_or(1024));
  const auto row = group_id() * shape.rows;
  const auto part = [&](const Tensor<T>& tensor, const Value<u32>& column) {
    return cast<f32>(load(View(tensor, rows, n)(row, column), shape));
  };
  const View results(d_x, rows, n);
  if (!is_long.value_or(true)) {
    const auto shares = part(out, 0);
    const auto slopes = part(d_out, 0);
    return store(results(row, 0), cast<T>(shares * (slopes - row_sum(shares * slopes))));
  }
  Tile<f32> products(shape);
  for (const auto column : range(0, n, shape.columns))
    products += part(out, column) * part(d_out, column);
  const auto mean = row_sum(products);
  for (const auto column : range(0, n, shape.columns))
    store(results(row, column), cast<T>(part(out, column) * (part(d_out, column) - mean)));
}

static Plan softmax_backward_plan(const DeviceInfo& device, DType dt, const Shape& shape) {
  require_dtype("out", dt);
  require_rank("out", shape, 1);
  Plan plan;
  plan.input("out", shape, dt);
  plan.input("d_out", shape, dt);
  plan.output("d_x", shape, dt);
  if (shape.volume() == 0) return plan;
  const std::size_t n = shape[-1];
  const std::size_t rows = shape.volume() / n;
  const Constants choices = row_tile_choices(device, n, 2048, n > 16384 ? 8192 : 16384);
  Constants constants = row_tile_constants(choices);
  constants.set("is_long", n > choices["tile_width"]);
  plan.launch(softmax_gradients::kernel_ir_for(dt),
              Grid::groups(ceil_div(rows, choices["tile_height"]), choices["group"]),
              {"out", "d_out", "d_x", rows, n}, constants);
  return plan;
}

void kernels::softmax_backward(const Queue& queue, const TensorView& out, const TensorView& d_out,
                               const TensorView& d_x) {
  run(queue, "softmax_backward", {{"out", out}, {"d_out", d_out}, {"d_x", d_x}},
      softmax_backward_plan, out.dtype(), out.shape());
}

#ifndef IRON_KERNELS_LIBRARY

#include "oracles.h"
#include "plan/setups.h"

// The shares of a row add up to 1 at most, and so do the sizes of the terms of its mean slope.
static TestSetup softmax_backward_test(std::size_t rows, std::size_t n, DType dt) {
  const double largest = 1.0 / static_cast<double>(n);
  const auto out = TestBuffer::from_values("out", random_values("out", rows * n, 0, largest), dt);
  const auto d_out = TestBuffer::random("d_out", rows * n, dt);
  const std::vector<double> shares = out.values();
  std::vector<double> want = d_out.values();
  for (std::size_t first = 0; first < rows * n; first += n) {
    double mean = 0;
    for (std::size_t i = first; i < first + n; ++i) mean += shares[i] * want[i];
    for (std::size_t i = first; i < first + n; ++i) want[i] = shares[i] * (want[i] - mean);
  }
  return test_of(softmax_backward_plan(current_device(), dt, {rows, n}), {out, d_out},
                 {TestBuffer::from_values("d_x", want, dt)})
      .tolerance(0, largest * static_cast<double>(n + 4) * f32_rounding);
}

IRON_TEST("training/softmax", f32) { return softmax_backward_test(37, 131, dt); }
IRON_TEST("training/softmax/long", f32) { return softmax_backward_test(2, 16411, dt); }

#endif
