// The gradients of the activations and the gated units.
#include "activations.h"
#include "plan/run.h"
#include "training/row_tiles.h"

using namespace iron;
using namespace iron::kernels;

static Tile<f32> slope_of(Activation activation, const Tile<f32>& given) {
  // Past this every slope is 0 or 1, which an infinity would make NaN.
  const auto x = select(iron::abs(given) > 1e4f, copysign(1e4f, given), given);
  const auto of_gate = [&](const Tile<f32>& inner, const Tile<f32>& inner_slope) {
    const auto gate = sigmoid_of(inner);
    return gate * fma(x * inner_slope, 1.0f - gate, 1.0f);
  };
  const Tile<f32> one(x.shape(), 1);
  switch (activation) {
    case Activation::none: return one;
    case Activation::relu: return select(x <= 0, 0.0f, one);
    case Activation::silu: return of_gate(x, one);
    case Activation::gelu:
      return fma(x * (std::numbers::inv_sqrtpi / std::numbers::sqrt2), iron::exp(x * x * -0.5f),
                 normal_cdf(x));
    case Activation::gelu_tanh:
      return of_gate(x * fma(x * x, gelu_cubic, gelu_linear),
                     fma(x * x, 3 * gelu_cubic, gelu_linear));
    case Activation::sigmoid: return sigmoid_of(x) * sigmoid_of(-x);
    case Activation::tanh: return 4.0f * sigmoid_of(2.0f * x) * sigmoid_of(-2.0f * x);
  }
  refuse("there is no such activation");
}

// Only if it `is_gated` does it use `b` and `d_b`. Each input has a stride between its rows.
IRON_KERNEL(activation_gradients, Tensor<T> a, Tensor<T> b, Tensor<T> d_out, Tensor<T> d_a,
            Tensor<T> d_b, Scalar<u32> rows, Scalar<u32> n, Scalar<u32> a_stride,
            Scalar<u32> b_stride, Scalar<u32> d_stride, Constant<u32> tile_height,
            Constant<u32> tile_width, Constant<u32> function, Constant<boolean> is_gated) {
  const TileShape shape(tile_height.value_or(1), tile_width.value_or(1024));
  const auto pieces = (n + (shape.columns - 1)) / shape.columns;
  const auto row = group_id() / pieces * shape.rows;
  const auto column = group_id() % pieces * shape.columns;
  const auto part = [&](const Tensor<T>& tensor, const Value<u32>& stride) {
    return cast<f32>(load(View(tensor, rows, n, stride)(row, column), shape));
  };
  const auto inputs = part(a, a_stride);
  const auto gradients = part(d_out, d_stride);
  auto result = gradients * slope_of(activation_in(function), inputs);
  if (is_gated.value_or(false)) {
    result *= part(b, b_stride);
    store(View(d_b, rows, n)(row, column),
          cast<T>(gradients * activate(activation_in(function), inputs)));
  }
  store(View(d_a, rows, n)(row, column), cast<T>(result));
}

static Plan activation_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                            const Shape& shape, Activation activation, bool is_gated) {
  const char* input = is_gated ? "a" : "x";
  const char* gradient = is_gated ? "d_a" : "d_x";
  require_dtype(input, dt);
  Plan plan(layouts);
  plan.input(input, shape, dt);
  if (is_gated) plan.input("b", shape, dt);
  plan.input("d_out", shape, dt);
  plan.output(gradient, shape, dt);
  if (is_gated) plan.output("d_b", shape, dt);
  if (shape.volume() == 0) return plan;

  const bool is_one_row = layouts.strided.empty() && std::in_range<std::int32_t>(shape.volume());
  const std::size_t n = is_one_row || shape.rank() == 0 ? shape.volume() : shape[-1];
  const auto stride_of = [&](const char* name) {
    return n == shape.volume() ? n : take_matrix(plan, name);
  };
  const Constants choices =
      row_tile_choices(device, is_one_row ? 2048 : n, 2048, is_one_row ? 2048 : 512);
  Constants constants = row_tile_constants(choices);
  constants.set("function", static_cast<unsigned>(activation));
  constants.set("is_gated", is_gated);
  const std::size_t rows = shape.volume() / n;
  const std::size_t groups =
      ceil_div(rows, choices["tile_height"]) * ceil_div(n, choices["tile_width"]);
  plan.launch(activation_gradients::kernel_ir_for(dt), Grid::groups(groups, choices["group"]),
              {input, plan.if_declared("b"), "d_out", gradient, plan.if_declared("d_b"), rows, n,
               stride_of(input), is_gated ? stride_of("b") : n, stride_of("d_out")},
              constants);
  return plan;
}

void kernels::activation_backward(const Queue& queue, const TensorView& x, const TensorView& d_out,
                                  const TensorView& d_x, Activation activation) {
  run_strided(queue, "activation_backward", {{"x", x}, {"d_out", d_out}, {"d_x", d_x}},
              activation_plan, x.dtype(), x.shape(), activation, false);
}

void kernels::gated_backward(const Queue& queue, const TensorView& a, const TensorView& b,
                             const TensorView& d_out, const TensorView& d_a, const TensorView& d_b,
                             Activation activation) {
  run_strided(queue, "gated_backward",
              {{"a", a}, {"b", b}, {"d_out", d_out}, {"d_a", d_a}, {"d_b", d_b}}, activation_plan,
              a.dtype(), a.shape(), activation, true);
}

#ifndef IRON_KERNELS_LIBRARY

#include "oracles.h"
#include "plan/setups.h"

// Every factor is within [-1.1, 1.1], so each rounding adds an absolute error.
IRON_TEST("training/swiglu", f32) {
  const Shape shape(5, 1031);
  const std::vector inputs{TestBuffer::random("a", shape.volume(), dt),
                           TestBuffer::random("b", shape.volume(), dt),
                           TestBuffer::random("d_out", shape.volume(), dt)};
  const std::vector<double> a = inputs[0].values();
  std::vector<double> d_a = inputs[1].values();
  std::vector<double> d_b = inputs[2].values();
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double gate = 1 / (1 + std::exp(-a[i]));
    d_a[i] *= d_b[i] * gate * (1 + (a[i] * (1 - gate)));
    d_b[i] *= a[i] * gate;
  }
  return test_of(activation_plan(current_device(), {}, dt, shape, Activation::silu, true), inputs,
                 {TestBuffer::from_values("d_a", d_a, dt), TestBuffer::from_values("d_b", d_b, dt)})
      .tolerance(0, 32 * f32_rounding);
}

#endif
