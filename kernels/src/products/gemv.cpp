// A dense matrix times a vector, alone or as a linear layer.
#include <iron/kernels/gemv.h>

#include "plan/run.h"
#include "plan/runs.h"
#include "products/layer_steps.h"
#include "products/matvec.h"

using namespace iron;
using namespace iron::kernels;

template <std::size_t length, DType T>
static void add_products(PerRow<f32>& sums, const std::vector<Pack<T, length>>& weights,
                         std::size_t column, const Value<f32>& input) {
  for (std::size_t r = 0; r < sums.size(); ++r)
    sums[r] = fma(cast<f32>(weights[r][column]), input, sums[r]);
}

// A norm only scales the sums, so each group finds it for itself while it multiplies.
IRON_KERNEL(gemv_rows, Tensor<T> matrix, Tensor<T> x, Tensor<T> norm_weight, Tensor<T> bias,
            Tensor<T> residual, Tensor<T> out, Scalar<u32> rows, Scalar<u32> n, Scalar<f32> epsilon,
            Constant<u32> per_group, Constant<u32> width, Constant<u64> layer_steps) {
  const LayerSteps steps = LayerSteps::from(layer_steps);
  const unsigned own_rows = per_group.value_or(4);
  const unsigned run_width = width.value_or(1);
  PerRow<u32> row = group_rows(rows, own_rows);
  for (unsigned r = 0; steps.is_gated && r < own_rows; ++r) row.push_back(row[r] + rows);
  PerRow<f32> sums(row.size());
  Value<f32> squares;
  const auto add_columns = [&](const Value<u32>& begin, const Value<u32>& end, auto run) {
    constexpr std::size_t length = run;
    for (const auto i : range(begin + (local_id() * length), end, group_size() * length)) {
      std::vector<Pack<T, length>> weights;
      weights.reserve(row.size());
      for (const auto& r : row) weights.push_back(load_once<length>(matrix[(r * n) + i]));
      const auto inputs = load<length>(x[i]);
      const auto factors = steps.normalizes ? load<length>(norm_weight[i]) : inputs;
      for (std::size_t k = 0; k < length; ++k) {
        const auto given = cast<f32>(inputs[k]);
        const auto input = steps.normalizes ? given * cast<f32>(factors[k]) : given;
        squares = fma(given, given, squares);
        add_products<length, T>(sums, weights, k, input);
      }
    }
  };
  const auto whole = n - (n % run_width);
  with_width(run_width, [&](auto run) { add_columns(0, whole, run); });
  if (run_width > 1) add_columns(whole, n, std::integral_constant<std::size_t, 1>());

  const auto scale = steps.normalizes ? rsqrt((group_sum(squares) / cast<f32>(max(n, 1))) + epsilon)
                                      : Value<f32>(1);
  const auto total_of = add_across_group(sums);
  store_rows(out, rows, own_rows, [&](const Value<u32>& own, const Value<u32>& r) {
    return steps.finish([&](unsigned part) { return total_of(own + (part * own_rows)) * scale; },
                        [&](unsigned part) { return load(bias[r + (part * rows)]); },
                        [&] { return load((steps.residual_is_out ? out : residual)[r]); });
  });
}

namespace {

Constants gemv_choices(const DeviceInfo& device, DType dt, std::size_t rows, std::size_t n,
                       LayerSteps steps = {}) {
  // A CPU's vectors are made of neighbouring threads, which single elements suit best.
  if (is_cpu(device)) return {{"group", 32}, {"per_group", 4}, {"width", 1}};
  const unsigned width = widest_run(dt);
  // Memory is quickest when a group reads whole rows at once. But a norm costs each thread a sum,
  // so there fewer threads take more rows, if that leaves enough groups.
  const bool shares_norm = steps.normalizes && rows > std::size_t{4} * device.processors;
  const unsigned own_rows =
      rows_per_group(device, rows * steps.parts(), size_of(dt, n), shares_norm ? 4 : 2, 16);
  return {{"group", threads_for(n / width, shares_norm ? 384 : 1024)},
          {"per_group", std::max(own_rows / steps.parts(), 1U)},
          {"width", width}};
}

Plan gemv_plan(const DeviceInfo& device, DType dt, const Shape& shape) {
  require_dtype("matrix", dt);
  require_rank("matrix", shape, 2, 2);
  Plan plan;
  plan.input("matrix", shape, dt);
  plan.input("x", shape[1], dt);
  plan.output("out", shape[0], dt);
  if (shape[0] > 0)
    add_vector_layer(plan, device, {"x", shape[1], "matrix", {1, 1, shape[0], shape[1]}}, {}, 0);
  return plan;
}

}  // namespace

void kernels::add_vector_layer(Plan& plan, const DeviceInfo& device, const LayerProduct& product,
                               LayerSteps steps, float epsilon) {
  const DType dt = plan.operand("out").dtype;
  const std::size_t rows = plan.operand("out").shape.volume();
  const std::size_t n = product.sizes.k;
  const Constants choices = gemv_choices(device, dt, rows, n, steps);
  plan.launch(
      gemv_rows::kernel_ir_for(dt),
      Grid::groups(ceil_div(rows, choices["per_group"]), choices["group"]),
      {product.weights, product.x, plan.if_declared("norm_weight"), plan.if_declared("bias"),
       steps.residual_is_out ? Plan::Binding() : plan.if_declared("residual"), "out", rows, n,
       epsilon},
      {{"per_group", choices["per_group"]},
       {"width", choices["width"]},
       {"layer_steps", steps.bits()}});
}

void kernels::gemv(const Queue& queue, const TensorView& matrix, const TensorView& x,
                   const TensorView& out) {
  run(queue, "gemv", {{"matrix", matrix}, {"x", x}, {"out", out}}, gemv_plan, matrix.dtype(),
      matrix.shape());
}

#ifndef IRON_KERNELS_LIBRARY

static TestSetup gemv_test(std::size_t rows, const TestBuffer& matrix, const TestBuffer& x) {
  const std::size_t n = x.size();
  const std::size_t threads = gemv_choices(current_device(), x.dtype(), rows, n)["group"];
  const std::vector<double> weights = matrix.values();
  // A thread rounds once for each of its columns: its share, one more run and one of the rest.
  return product_test(gemv_plan(current_device(), x.dtype(), {rows, n}), {matrix, x}, rows,
                      (n / threads) + 9, threads, [&](std::size_t row, std::size_t column) {
                        return std::pair(weights[(row * n) + column], 0.0);
                      });
}

static TestSetup gemv_test(std::size_t rows, std::size_t n, DType dt) {
  return gemv_test(rows, TestBuffer::random("matrix", rows * n, dt),
                   TestBuffer::random("x", n, dt));
}

IRON_TEST("linalg/gemv", f32, f16, bf16) { return gemv_test(8, 8192, dt); }
IRON_TEST("linalg/gemv/primes", f32, f16, bf16) { return gemv_test(13, 8191, dt); }
IRON_TEST("linalg/gemv/one past", f32, f16, bf16) { return gemv_test(5, 8193, dt); }
IRON_TEST("linalg/gemv/short rows", f32, bf16) { return gemv_test(1601, 131, dt); }
IRON_TEST("linalg/gemv/five SIMD-groups", bf16) { return gemv_test(803, 1275, dt); }
IRON_TEST("linalg/gemv/one", bf16) { return gemv_test(1, 1, dt); }
IRON_TEST("linalg/gemv/no columns", bf16) { return gemv_test(3, 0, dt); }

IRON_TEST("linalg/gemv/extremes", bf16) {
  // The rows give infinity, NaN from opposite infinities, from a NaN and from 0 * inf, and a
  // number.
  return gemv_test(
      5,
      TestBuffer::from_values(
          "matrix", {infinity, 1, 1, infinity, infinity, 1, 1, NAN, 1, 1, 1, infinity, 3, 1, 5},
          dt),
      TestBuffer::from_values("x", {2, -1, 0}, dt));
}

IRON_BENCH("linalg/gemv", f32, f16, bf16) {
  const Shape shape = current_device().is_gpu ? Shape(16384, 8192) : Shape(4096, 4096);
  return bench_of(gemv_plan(current_device(), dt, shape)).flops(2 * shape.volume());
}

#endif
