// A dense matrix times a vector.
#include <iron/kernels/gemv.h>

#include "matvec.h"
#include "plan/run.h"
#include "plan/runs.h"

using namespace iron;
using namespace iron::kernels;

IRON_KERNEL(gemv_rows, Tensor<T> matrix, Tensor<T> x, Tensor<T> out, Scalar<u32> rows,
            Scalar<u32> n, Constant<u32> per_group, Constant<u32> width) {
  const unsigned own_rows = per_group.value_or(4);
  const unsigned run_width = width.value_or(1);
  const PerRow<u32> row = group_rows(rows, own_rows);
  PerRow<f32> sums(own_rows);
  const auto add_columns = [&](const Value<u32>& begin, const Value<u32>& end, auto run) {
    constexpr std::size_t length = run;
    for (const auto i : range(begin + (local_id() * length), end, group_size() * length)) {
      std::vector<Pack<T, length>> weights;
      weights.reserve(own_rows);
      for (const auto& r : row) weights.push_back(load_once<length>(matrix[(r * n) + i]));
      const auto inputs = load<length>(x[i]);
      for (unsigned r = 0; r < own_rows; ++r) {
        for (std::size_t k = 0; k < length; ++k)
          sums[r] = fma(cast<f32>(weights[r][k]), cast<f32>(inputs[k]), sums[r]);
      }
    }
  };
  const auto whole = n - (n % run_width);
  with_width(run_width, [&](auto run) { add_columns(0, whole, run); });
  if (run_width > 1) add_columns(whole, n, std::integral_constant<std::size_t, 1>());
  store_row_sums(out, rows, sums);
}

namespace {

Constants gemv_choices(const DeviceInfo& device, DType dt, std::size_t n) {
  // A CPU's vectors are made of neighbouring threads, which single elements suit best.
  if (is_cpu(device)) return {{"group", 32}, {"per_group", 4}, {"width", 1}};
  const unsigned width = widest_run(dt);
  return {{"group", threads_for(n / width, 1024)}, {"per_group", 2}, {"width", width}};
}

Plan gemv_plan(const DeviceInfo& device, DType dt, const Shape& shape) {
  require_dtype("matrix", dt);
  require_rank("matrix", shape, 2, 2);
  const std::size_t rows = shape[0];
  const std::size_t n = shape[1];
  Plan plan;
  plan.input("matrix", shape, dt);
  plan.input("x", n, dt);
  plan.output("out", rows, dt);
  if (rows == 0) return plan;
  const Constants choices = gemv_choices(device, dt, n);
  plan.launch(gemv_rows::kernel_ir_for(dt),
              Grid::groups(ceil_div(rows, choices["per_group"]), choices["group"]),
              {"matrix", "x", "out", rows, n},
              {{"per_group", choices["per_group"]}, {"width", choices["width"]}});
  return plan;
}

}  // namespace

void kernels::gemv(const Queue& queue, const TensorView& matrix, const TensorView& x,
                   const TensorView& out) {
  run(queue, "gemv", {{"matrix", matrix}, {"x", x}, {"out", out}}, gemv_plan, matrix.dtype(),
      matrix.shape());
}

#ifndef IRON_KERNELS_LIBRARY

static TestSetup gemv_test(std::size_t rows, const TestBuffer& matrix, const TestBuffer& x) {
  const std::size_t n = x.size();
  const std::size_t threads = gemv_choices(current_device(), x.dtype(), n)["group"];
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
