#include <iron/kernels/softmax.h>

#include "cpu_rows.h"
#include "exponentials.h"
#include "oracles.h"
#include "plan/run.h"
#include "plan/setups.h"
#include "row.h"

using namespace iron;
using namespace iron::kernels;

template <DType T>
static void softmax_of(const Array<T>& x, const Value<u32>& x_stride, const RowIn<T>& out,
                       const Value<u32>& rows, const Value<u32>& n, const RowLayout& layout) {
  const Team team = layout.team();
  Row<T> row(layout, {x}, team.id() * x_stride, select(team.is_among(rows), n, 0), -infinity);

  const Exponentials sums = add_exponentials(row, team);
  row.pass([&](const Batch& batch) {
    for (const Piece& piece : batch) {
      Run<> values = piece.values;
      for (auto& value : values) value = quick_exp(value - sums.peak) * sums.scale;
      IRON_IF(piece.exists) {
        row.write(out, piece, values);
      }
    }
  });
}

IRON_KERNEL(softmax_rows, Tensor<T> x, Tensor<T> out, Scalar<u32> rows, Scalar<u32> n,
            Constant<u64> row_layout) {
  softmax_of<T>(x, n, out, rows, n, RowLayout::from(row_layout));
}

IRON_KERNEL(strided_softmax, Tensor<T> x, Tensor<T> out, Scalar<u32> rows, Scalar<u32> n,
            Scalar<u32> x_stride, Scalar<u32> out_stride, Constant<boolean> x_is_out,
            Constant<u64> row_layout) {
  const auto layout = RowLayout::from(row_layout);
  softmax_of<T>(x_is_out.value_or(false) ? out : x, x_stride,
                {out, layout.team().id() * out_stride}, rows, n, layout);
}

static Plan softmax_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                         const Shape& shape) {
  require_dtype("x", dt);
  require_rank("x", shape, 1);
  Plan plan(layouts);
  plan.input("x", shape, dt);
  plan.output("out", shape, dt);
  if (shape.volume() == 0) return plan;
  const std::size_t n = shape[-1];
  const std::size_t rows = shape.volume() / n;
  const RowLayout layout = choose_row_layout(device, dt, n);
  const std::size_t x_stride = take_rows(plan, "x");
  const std::size_t out_stride = take_rows(plan, "out");
  const bool x_is_out = !plan.read_in_place("x").empty();
  if (has_vector_rows(device, n)) {
    add_vector_softmax(plan, {x_is_out ? Plan::Binding() : "x", dt, rows, n, x_stride}, out_stride);
    return plan;
  }
  if (x_is_out || x_stride != n || out_stride != n) {
    plan.launch(strided_softmax::kernel_ir_for(dt), layout.team().grid(rows),
                {x_is_out ? Plan::Binding() : "x", "out", rows, n, x_stride, out_stride},
                {{"x_is_out", x_is_out}, {"row_layout", layout.bits()}});
    return plan;
  }
  plan.launch(softmax_rows::kernel_ir_for(dt), layout.team().grid(rows), {"x", "out", rows, n},
              {{"row_layout", layout.bits()}});
  return plan;
}

void kernels::softmax(const Queue& queue, const TensorView& x, const TensorView& out) {
  run_strided(queue, "softmax", {{"x", x}, {"out", out}}, softmax_plan, x.dtype(), x.shape());
}

#ifndef IRON_KERNELS_LIBRARY

namespace {

constexpr double spread = 16;  // Between the finite elements of a row, but for those that give 0.

TestSetup softmax_test(const std::vector<double>& values, std::size_t n, DType dt,
                       const Layouts& layouts = {}) {
  const auto x = TestBuffer::from_values("x", values, dt);
  const auto want = map_rows(x.values(), n, [](std::span<double> row) {
    const double peak = std::ranges::max(row);
    double total = 0;
    for (const double value : row) total += std::exp(value - peak);
    for (double& value : row) value = std::exp(value - peak) / total;
  });
  // Three roundings of an exponent grow by its size, in an element and again in the total. Five
  // calls of exp2 and the arithmetic round them add fewer than 48.
  const auto depth = summation_depth(choose_row_layout(current_device(), dt, n), dt, n);
  const double roundings = (6 * spread) + 48 + static_cast<double>(depth);
  return test_of(softmax_plan(current_device(), layouts, dt, {values.size() / n, n}), {x},
                 {TestBuffer::from_values("out", want, dt)})
      .tolerance(roundings * f32_rounding, 0);
}

TestSetup random_test(std::size_t rows, std::size_t n, DType dt, const Layouts& layouts = {}) {
  return softmax_test(random_values("x", rows * n, -spread / 2, spread / 2), n, dt, layouts);
}

// Its rows are: masked but for the end, far from zero, all masked, with +infinity, and with a NaN.
TestSetup extremes_test(std::size_t n, DType dt) {
  std::vector<double> values = random_values("x", 5 * n);
  std::fill_n(values.begin(), n - 2, -infinity);
  for (double& value : std::span(values).subspan(n, n)) value -= 1000;
  std::ranges::fill(std::span(values).subspan(2 * n, n), -infinity);
  values[(3 * n) + (n / 2)] = infinity;
  values.back() = NAN;
  return softmax_test(values, n, dt);
}

BenchSetup softmax_bench(std::size_t rows, std::size_t n, DType dt) {
  return bench_of(softmax_plan(current_device(), {}, dt, {rows, n})).flops(5 * rows * n);
}

}  // namespace

IRON_TEST("norm/softmax", f32, f16, bf16) { return random_test(9, 4099, dt); }
IRON_TEST("norm/softmax/aligned", bf16) { return random_test(3, 4096, dt); }
IRON_TEST("norm/softmax/one", f32) { return random_test(131, 1, dt); }
IRON_TEST("norm/softmax/short", f32) { return random_test(37, 13, dt); }
IRON_TEST("norm/softmax/least_ragged", bf16) { return random_test(11, 257, dt); }
IRON_TEST("norm/softmax/extremes", f32, f16, bf16) { return extremes_test(4099, dt); }
IRON_TEST("norm/softmax/strided", bf16) {
  return random_test(5, 1031, dt,
                     {{{"x", {{5, 1031}, {1034, 1}}}, {"out", {{5, 1031}, {1040, 1}}}}});
}
IRON_TEST("norm/softmax/by columns", bf16) {
  const Layout columns{{3, 4096}, {1, 3}};
  return random_test(3, 4096, dt, {{{"x", columns}, {"out", columns}}});
}
IRON_TEST("norm/softmax_wide/in place", f32) {
  return random_test(2, 65536 + 4 + 1, dt, {.pairs = {{"x", "out"}}});
}
IRON_TEST("norm/softmax_wide", f32, bf16) { return random_test(2, 131072 + 8 + 1, dt); }
IRON_TEST("norm/softmax_wide/aligned", bf16) { return random_test(2, 131072, dt); }
IRON_TEST("norm/softmax_wide/extremes", f32) { return extremes_test(65536 + 4 + 1, dt); }

IRON_BENCH("norm/softmax", f32, f16, bf16) {
  return softmax_bench(current_device().is_gpu ? 16384 : 1024, 4096, dt);
}

IRON_BENCH("norm/softmax_wide", f32, bf16) {
  return softmax_bench(current_device().is_gpu ? 1024 : 32, 131072, dt);
}

#endif
