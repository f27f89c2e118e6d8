#include <iron/kernels/binary.h>

#include "activations.h"
#include "elementwise.h"
#include "oracles.h"
#include "plan/run.h"
#include "plan/setups.h"

using namespace iron;
using namespace iron::kernels;

// `b` has `period` elements and is repeated, unless that is 0. A constant makes the remainder
// cheap. With `a_is_out` it reads `a` from `out`, and so for `b`.
IRON_KERNEL(map_pairs, Tensor<T> a, Tensor<T> b, Tensor<T> out, Scalar<u32> n,
            Constant<u32> function, Constant<u32> period, Constant<boolean> a_is_out,
            Constant<boolean> b_is_out) {
  const Tensor<T>& left = a_is_out.value_or(false) ? out : a;
  const Tensor<T>& right = b_is_out.value_or(false) ? out : b;
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    const auto first = cast<f32>(load(left[i]));
    const auto second = cast<f32>(load(right[period.value_or(0) == 0 ? i : i % period]));
    store(out[i], cast<T>(evaluate(static_cast<Binary>(function.value_or(0)), first, second)));
  }
}

namespace {

// Whether broadcasting `b` to a shape repeats all of it, over and over.
bool is_periodic(const Shape& b, const Shape& shape) {
  std::size_t period = 1;
  for (int axis = -1; period < b.volume(); --axis) {
    if (b[axis] != shape[axis]) return false;
    period *= b[axis];
  }
  return true;
}

// Returns the shapes to take `b` and `out` in. A `b` of one axis or of one element also serves
// as if it were shaped like `a`, unless `out` shows that they are meant to broadcast.
std::pair<Shape, Shape> shapes_for(const Shape& a, const Shape& b, const Shape& out) {
  const std::optional<Shape> both = broadcast_shape(a, b);
  if (both == out) return {b, out};
  if (b == Shape(a.volume()) && (!both || out.volume() == a.volume())) return {a, a};
  if (b.volume() == 1 && out == a) return {b, a};
  if (!both) refuse("a and b do not broadcast: they have " + to_string(a) + " and " + to_string(b));
  return {b, *both};
}

Plan binary_plan(const DeviceInfo& device, const Layouts& layouts, Binary function, DType dt,
                 const Shape& a_shape, const Shape& given_b, const Shape& given_out) {
  require_dtype("a", dt);
  const auto [b_shape, shape] = shapes_for(a_shape, given_b, given_out);
  Plan plan(layouts);
  plan.input("a", a_shape, dt);
  plan.input("b", b_shape, dt);
  plan.output("out", shape, dt);
  const std::size_t n = shape.volume();
  if (n == 0) return plan;
  const Layout out = plan.take_as_stored("out");
  const MapInput a = MapInput::take(plan, "a");
  MapInput b = MapInput::take(plan, "b");
  if (b_shape.volume() == 1) b.layout = {};
  if (!a.layout.is_packed() || !b.layout.is_packed() || !out.is_packed() || a_shape.volume() != n ||
      !is_periodic(b_shape, shape)) {
    add_strided_map(plan, device, function, a, b, out);
    return plan;
  }
  plan.launch(map_pairs::kernel_ir_for(dt), Grid::linear(n, 256), {a.binding, b.binding, "out", n},
              {{"function", static_cast<unsigned>(function)},
               {"period", b_shape.volume() == n ? 0 : b_shape.volume()},
               {"a_is_out", a.is_out()},
               {"b_is_out", b.is_out()}});
  return plan;
}

}  // namespace

#define DEFINE_BINARY(name)                                                                  \
  void kernels::name(const Queue& queue, const TensorView& a, const TensorView& b,           \
                     const TensorView& out) {                                                \
    run_strided(queue, #name, {{"a", a}, {"b", b}, {"out", out}}, binary_plan, Binary::name, \
                a.dtype(), a.shape(), b.shape(), out.shape());                               \
  }
DEFINE_BINARY(add)
DEFINE_BINARY(subtract)
DEFINE_BINARY(multiply)
DEFINE_BINARY(divide)
DEFINE_BINARY(power)
DEFINE_BINARY(maximum)
DEFINE_BINARY(minimum)
DEFINE_BINARY(swiglu)
DEFINE_BINARY(geglu)

#ifndef IRON_KERNELS_LIBRARY

// Inputs are within 4 of zero, but for every pair of extremes. An exact result gets no tolerance.
template <class Oracle>
static TestSetup binary_test(Binary function, DType dt, const Oracle& oracle, double roundings,
                             const Shape& shape = 4099, const Shape& repeated = 4099) {
  std::vector<double> left = random_values("a", shape.volume(), -4, 4);
  std::vector<double> right = random_values("b", repeated.volume(), -4, 4);
  const std::size_t extremes = extreme_values.size();
  for (std::size_t i = 0; i < extremes * extremes && right.size() > extremes * extremes; ++i) {
    left[i] = extreme_values.at(i / extremes);
    right[i] = extreme_values.at(i % extremes);
  }
  const auto a = TestBuffer::from_values("a", left, dt);
  const auto b = TestBuffer::from_values("b", right, dt);
  std::vector<double> want = a.values();
  right = b.values();
  for (std::size_t i = 0; i < want.size(); ++i) want[i] = oracle(want[i], right[i % right.size()]);
  return test_of(binary_plan(current_device(), {}, function, dt, shape, repeated, shape), {a, b},
                 {TestBuffer::from_values("out", want, dt)})
      .tolerance(roundings * f32_rounding, 0);
}

IRON_TEST("binary/add", f32, f16, bf16) { return binary_test(Binary::add, dt, std::plus(), 0); }
IRON_TEST("binary/add/one", f32) { return binary_test(Binary::add, dt, std::plus(), 0, 1, 1); }
IRON_TEST("binary/subtract/row", bf16) {
  return binary_test(Binary::subtract, dt, std::minus(), 0, {5, 3, 257}, {3, 257});
}
IRON_TEST("binary/multiply/scalar", f16) {
  return binary_test(Binary::multiply, dt, std::multiplies(), 0, 4099, {});
}
IRON_TEST("binary/divide", f32) { return binary_test(Binary::divide, dt, std::divides(), 0); }

// 4 ulp, and the rounding of the oracle's answer.
IRON_TEST("binary/power", f32) {
  return binary_test(Binary::power, dt, [](double a, double b) { return std::pow(a, b); }, 9);
}
IRON_TEST("binary/maximum", f32) {
  return binary_test(
      Binary::maximum, dt,
      [](double a, double b) { return std::isunordered(a, b) ? NAN : std::fmax(a, b); }, 0);
}
IRON_TEST("binary/minimum", f32) {
  return binary_test(
      Binary::minimum, dt,
      [](double a, double b) { return std::isunordered(a, b) ? NAN : std::fmin(a, b); }, 0);
}

// A gate too small for f32 is 0 there, which matters beside an infinity.
static double gated(double gate, double b) {
  return static_cast<float>(gate) == 0 ? 0 * b : gate * b;
}

IRON_TEST("binary/swiglu", f32, f16, bf16) {
  return binary_test(
      Binary::swiglu, dt, [](double a, double b) { return gated(exact_silu(a), b); },
      silu_roundings + 1);
}
IRON_TEST("binary/geglu", f32) {
  return binary_test(
      Binary::geglu, dt, [](double a, double b) { return gated(exact_gelu_tanh(a), b); },
      gelu_tanh_roundings + 1);
}

// `a` is stored by columns, `b` is one column, and `out` has gaps between its rows.
IRON_TEST("binary/strided", f32, bf16) {
  const Shape shape(5, 72);
  const auto a = TestBuffer::random("a", shape.volume(), dt);
  const auto b = TestBuffer::random("b", 5, dt);
  std::vector<double> want = a.values();
  for (std::size_t i = 0; i < want.size(); ++i) want[i] -= b.values()[i / shape[1]];
  const Layouts layouts{{{"a", {shape, {1, 5}}}, {"out", {shape, {80, 1}}}}};
  return test_of(binary_plan(current_device(), layouts, Binary::subtract, dt, shape, {5, 1}, shape),
                 {a, b}, {TestBuffer::from_values("out", want, dt)})
      .tolerance(0);
}

static BenchSetup binary_bench(Binary function, DType dt, bool repeats) {
  const Shape shape(current_device().is_gpu ? 16384 : 1024, 4096);
  return bench_of(binary_plan(current_device(), {}, function, dt, shape,
                              repeats ? shape.without(0) : shape, shape));
}

IRON_BENCH("binary/add_row", bf16) { return binary_bench(Binary::add, dt, true); }
// The halves of each row, as one projection gives them.
IRON_BENCH("binary/strided_swiglu", bf16) {
  const Layout half{{current_device().is_gpu ? 16384 : 1024, 4096}, {8192, 1}};
  return bench_of(binary_plan(current_device(), {{{"a", half}, {"b", half}}}, Binary::swiglu, dt,
                              half.shape, half.shape, half.shape));
}

IRON_BENCH("binary/swiglu", bf16) { return binary_bench(Binary::swiglu, dt, false); }

#endif
