#include <iron/kernels/unary.h>

#include "activations.h"
#include "elementwise.h"
#include "oracles.h"
#include "plan/run.h"
#include "plan/setups.h"

using namespace iron;
using namespace iron::kernels;

// With `x_is_out` it reads `x` from `out`.
IRON_KERNEL(map_elements, Tensor<T> x, Tensor<T> out, Scalar<u32> n, Constant<u32> function,
            Constant<boolean> x_is_out) {
  const Tensor<T>& from = x_is_out.value_or(false) ? out : x;
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(out[i],
          cast<T>(evaluate(static_cast<Unary>(function.value_or(0)), cast<f32>(load(from[i])))));
  }
}

static Plan unary_plan(const DeviceInfo& device, const Layouts& layouts, Unary function, DType dt,
                       const Shape& shape) {
  require_dtype("x", dt);
  Plan plan(layouts);
  plan.input("x", shape, dt);
  plan.output("out", shape, dt);
  const std::size_t n = shape.volume();
  if (n == 0) return plan;
  const Layout out = plan.take_as_stored("out");
  const MapInput x = MapInput::take(plan, "x");
  if (!x.layout.is_packed() || !out.is_packed()) {
    add_strided_map(plan, device, function, x, out);
    return plan;
  }
  plan.launch(map_elements::kernel_ir_for(dt), Grid::linear(n, 256), {x.binding, "out", n},
              {{"function", static_cast<unsigned>(function)}, {"x_is_out", x.is_out()}});
  return plan;
}

#define DEFINE_UNARY(name)                                                                  \
  void kernels::name(const Queue& queue, const TensorView& x, const TensorView& out) {      \
    run_strided(queue, #name, {{"x", x}, {"out", out}}, unary_plan, Unary::name, x.dtype(), \
                x.shape());                                                                 \
  }
DEFINE_UNARY(abs)
DEFINE_UNARY(negative)
DEFINE_UNARY(exp)
DEFINE_UNARY(log)
DEFINE_UNARY(sqrt)
DEFINE_UNARY(rsqrt)
DEFINE_UNARY(sin)
DEFINE_UNARY(cos)
DEFINE_UNARY(tanh)
DEFINE_UNARY(erf)
DEFINE_UNARY(sigmoid)
DEFINE_UNARY(relu)
DEFINE_UNARY(silu)
DEFINE_UNARY(gelu)
DEFINE_UNARY(gelu_tanh)

#ifndef IRON_KERNELS_LIBRARY

// Inputs are within 4 of zero, or extreme. An exact result gets no tolerance.
static TestSetup unary_test(Unary function, DType dt, double (*oracle)(double), double roundings,
                            double absolute = 0, std::size_t n = 4099) {
  std::vector<double> values = random_values("x", n, -4, 4);
  if (n > 1) std::ranges::copy(extreme_values, values.begin());
  const auto x = TestBuffer::from_values("x", values, dt);
  std::ranges::transform(x.values(), values.begin(), oracle);
  return test_of(unary_plan(current_device(), {}, function, dt, n), {x},
                 {TestBuffer::from_values("out", values, dt)})
      .tolerance(roundings * f32_rounding, absolute);
}

// docs/guides/kernels.md holds exp to 2 ulp and the rest to 4.
// Rounding the oracle's answer adds one rounding.
IRON_TEST("unary/exp", f32, f16, bf16) { return unary_test(Unary::exp, dt, std::exp, 5); }
IRON_TEST("unary/exp/one", f32, bf16) { return unary_test(Unary::exp, dt, std::exp, 5, 0, 1); }
IRON_TEST("unary/abs", f16) { return unary_test(Unary::abs, dt, std::fabs, 0); }
IRON_TEST("unary/negative", bf16) {
  return unary_test(Unary::negative, dt, [](double x) { return -x; }, 0);
}
IRON_TEST("unary/log", f32) { return unary_test(Unary::log, dt, std::log, 9); }
IRON_TEST("unary/sqrt", f32) { return unary_test(Unary::sqrt, dt, std::sqrt, 0); }
IRON_TEST("unary/rsqrt", f32) {
  return unary_test(Unary::rsqrt, dt, [](double x) { return 1 / std::sqrt(x); }, 3);
}
IRON_TEST("unary/sin", f32) { return unary_test(Unary::sin, dt, std::sin, 9); }
IRON_TEST("unary/cos", f32) { return unary_test(Unary::cos, dt, std::cos, 9); }
IRON_TEST("unary/tanh", f32) { return unary_test(Unary::tanh, dt, std::tanh, 9); }
IRON_TEST("unary/erf", f32) { return unary_test(Unary::erf, dt, std::erf, 9); }
IRON_TEST("unary/sigmoid", f32) {
  return unary_test(
      Unary::sigmoid, dt, [](double x) { return 1 / (1 + std::exp(-x)); }, silu_roundings);
}
IRON_TEST("unary/relu", f32) {
  return unary_test(Unary::relu, dt, [](double x) { return x < 0 ? 0 : x; }, 0);
}
IRON_TEST("unary/silu", f32, bf16) {
  return unary_test(Unary::silu, dt, exact_silu, silu_roundings);
}
IRON_TEST("unary/gelu_tanh", f32) {
  return unary_test(Unary::gelu_tanh, dt, exact_gelu_tanh, gelu_tanh_roundings);
}

// Where 1 + erf cancels, the 4 ulp of erf and one for its argument remain, times x / 2.
IRON_TEST("unary/gelu", f32) {
  const auto exact = [](double x) {
    return x == -infinity ? 0 : x * std::erfc(-x / std::numbers::sqrt2) / 2;
  };
  return unary_test(Unary::gelu, dt, exact, 3, 10 * f32_rounding);
}

static TestSetup strided_test(DType dt, const Shape& shape, const Layouts& layouts) {
  const auto x = TestBuffer::random("x", shape.volume(), dt);
  return test_of(unary_plan(current_device(), layouts, Unary::negative, dt, shape), {x},
                 {x.map_f32(std::negate()).rename("out")})
      .tolerance(0);
}

IRON_TEST("unary/in place", bf16) { return strided_test(dt, 4099, {.pairs = {{"x", "out"}}}); }
IRON_TEST("unary/strided/in place", bf16) {
  const Layout rows{{3, 2056}, {2061, 1}};
  return strided_test(dt, rows.shape, {{{"x", rows}, {"out", rows}}, {{"x", "out"}}});
}
IRON_TEST("unary/strided/six axes", f32) {
  const Shape shape(2, 3, 2, 5, 3, 7);
  return strided_test(dt, shape, {{{"x", {shape, {1, -2, 6, 12, -60, 180}}}}});
}

static BenchSetup unary_bench(Unary function, DType dt) {
  return bench_of(unary_plan(current_device(), {}, function, dt,
                             current_device().is_gpu ? 64 << 20 : 16 << 20));
}

IRON_BENCH("unary/exp", f32, f16, bf16) { return unary_bench(Unary::exp, dt); }
IRON_BENCH("unary/gelu", bf16) { return unary_bench(Unary::gelu, dt); }

#endif
