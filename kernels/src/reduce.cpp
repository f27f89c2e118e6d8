#include <iron/kernels/reduce.h>

#include <limits>
#include <numeric>

#include "cpu_rows.h"
#include "oracles.h"
#include "plan/run.h"
#include "plan/setups.h"
#include "row.h"

using namespace iron;
using namespace iron::kernels;

namespace {

enum class Reduction : std::uint8_t { sum, max, argmax };

constexpr std::int32_t highest_rank = std::numeric_limits<std::int32_t>::max();

// Turns a float's bits into an integer of the same order, and back.
Value<i32> flip_negative(const Value<i32>& bits) { return bits ^ ((bits >> 31) & highest_rank); }

// Any NaN ranks above infinity.
Value<i32> rank_of(const Value<f32>& x) {
  return select(isnan(x), highest_rank, flip_negative(bit_cast<i32>(x)));
}

struct Found {
  Value<f32> value;
  Value<u32> column;
};

template <DType T>
Found reduce_row(Reduction reduction, Row<T>& row, const Team& team) {
  if (reduction == Reduction::sum) {
    Value<f32> total;
    row.pass([&](const Batch& batch) { total += sum_of(batch); });
    return {team.sum(total), 0};
  }
  Value<i32> best = std::numeric_limits<std::int32_t>::min();
  Value<u32> first;
  row.pass([&](const Batch& batch) {
    for (const Piece& piece : batch) {
      // Padding ties only with -infinity, and then loses by its column. Adding 0 turns -0 into +0.
      Value<i32> top = std::numeric_limits<std::int32_t>::min();
      Value<u32> offset;
      for (std::size_t k = 0; k < piece.values.size(); ++k) {
        const auto rank =
            rank_of(reduction == Reduction::argmax ? piece.values[k] + 0.0f : piece.values[k]);
        offset = select(rank > top, static_cast<std::uint32_t>(k), offset);
        top = max(top, rank);
      }
      const auto column = piece.column + offset;
      first = select((top > best) | ((top == best) & (column < first)), column, first);
      best = max(best, top);
    }
  });
  const auto peak = team.max(best);
  Found found{bit_cast<f32>(flip_negative(peak)), 0};
  if (reduction == Reduction::argmax) found.column = ~team.max(select(best == peak, ~first, 0));
  return found;
}

}  // namespace

// Cuts each row into `spans` of `span` elements, or what is left, and gives each a team.
//
// An argmax writes its column to `places`, and its value only if there are several spans.
// With `merges`, its input is such values, and `earlier` has their columns.
template <DType T, DType U>
static void reduce_span(const Array<T>& x, const Array<u32>& earlier, const Array<U>& values,
                        const Array<u32>& places, const Value<u32>& rows, const Value<u32>& n,
                        const Value<u32>& span, const Value<u32>& stride, Reduction reduction,
                        bool is_split, bool merges, const RowLayout& layout) {
  const Team team = layout.team();
  const auto spans = is_split ? ((n - 1) / span) + 1 : Value<u32>(1);
  const auto offset = is_split ? team.id() % spans * span : Value<u32>();
  const auto start = (team.id() / spans * stride) + offset;
  const auto is_wanted = team.is_among(rows * spans);
  Row<T> row(layout, {x}, start, select(is_wanted, min(span, n - offset), 0),
             reduction == Reduction::sum ? 0 : -infinity);

  const Found found = reduce_row(reduction, row, team);
  IRON_IF(is_wanted & (team.member() == 0)) {
    if (reduction != Reduction::argmax || is_split) store(values[team.id()], cast<U>(found.value));
    if (reduction == Reduction::argmax) {
      store(places[team.id()],
            merges ? load(earlier[start + found.column]) : offset + found.column);
    }
  }
}

IRON_KERNEL_TU(reduce_spans, (f32, f16, bf16), (f32, f16, bf16), Tensor<T> x, Tensor<u32> earlier,
               Tensor<U> values, Tensor<u32> places, Scalar<u32> rows, Scalar<u32> n,
               Scalar<u32> span, Constant<u32> operation, Constant<boolean> splits,
               Constant<boolean> merges, Constant<u64> row_layout) {
  reduce_span(x, earlier, values, places, rows, n, span, n,
              static_cast<Reduction>(operation.value_or(0)), splits.value_or(false),
              merges.value_or(false), RowLayout::from(row_layout));
}

IRON_KERNEL_TU(strided_reduce, (f32, f16, bf16), (f32, f16, bf16), Tensor<T> x, Tensor<U> values,
               Tensor<u32> places, Scalar<u32> rows, Scalar<u32> n, Scalar<u32> span,
               Scalar<u32> stride, Constant<u32> operation, Constant<boolean> splits,
               Constant<u64> row_layout) {
  reduce_span(x, places, values, places, rows, n, span, stride,
              static_cast<Reduction>(operation.value_or(0)), splits.value_or(false), false,
              RowLayout::from(row_layout));
}

namespace {

// Return how much of a row one team takes. Many short-lived groups keep memory busiest.
std::size_t choose_span(const DeviceInfo& device, DType dt, std::size_t n) {
  const std::size_t span = (std::size_t{is_cpu(device) ? 128U : 32U} << 10) / size_of(dt);
  return n <= 2 * span ? n : span;
}

// Return where a launch writes its values, and where their columns.
std::pair<Plan::Binding, Plan::Binding> results_of_launch(bool finds_place, bool splits) {
  if (!finds_place) return {splits ? "partials" : "out", {}};
  if (splits) return {"partials", "places"};
  return {{}, "out"};
}

// A long row takes a second launch, and no atomics, so that the order of a sum is fixed.
Plan reduce_plan(const DeviceInfo& device, const Layouts& layouts, Reduction reduction, DType dt,
                 const Shape& shape) {
  require_dtype("x", dt);
  require_rank("x", shape, 1);
  const std::size_t n = shape[-1];
  if (n == 0 && reduction != Reduction::sum)
    refuse("x has the shape " + to_string(shape) + ", so its rows are empty");
  const bool finds_place = reduction == Reduction::argmax;
  Plan plan(layouts);
  plan.input("x", shape, dt);
  plan.output("out", shape.without(-1), finds_place ? u32 : dt);
  const std::size_t rows = shape.without(-1).volume();
  if (rows == 0) return plan;

  using Binding = Plan::Binding;
  const auto add_launch = [&](const char* from, DType from_dt, std::size_t length,
                              std::size_t stride, std::size_t span) {
    const bool splits = span < length;
    const bool merges = finds_place && length != n;
    const auto [values, places] = results_of_launch(finds_place, splits);
    if (reduction == Reduction::sum && has_vector_rows(device, length))
      return add_vector_sums(plan, {from, from_dt, rows, length, stride}, span, values);
    const RowLayout layout = choose_span_layout(device, from_dt, length, span);
    const DType to_dt = splits || finds_place ? f32 : dt;
    const Grid grid = layout.team().grid(splits ? rows * ceil_div(length, span) : rows);
    Constants constants{{"operation", static_cast<unsigned>(reduction)},
                        {"splits", splits},
                        {"row_layout", layout.bits()}};
    if (stride != length) {
      return plan.launch(strided_reduce::kernel_ir_for(from_dt, to_dt), grid,
                         {from, values, places, rows, length, span, stride}, constants);
    }
    constants.set("merges", merges);
    plan.launch(reduce_spans::kernel_ir_for(from_dt, to_dt), grid,
                {from, merges ? "places" : Binding(), values, places, rows, length, span},
                constants);
  };
  const std::size_t span = choose_span(device, dt, n);
  add_launch("x", dt, n, take_rows(plan, "x"), span);
  if (span == n) return plan;
  const std::size_t spans = ceil_div(n, span);
  plan.scratch("partials", rows * spans, f32);
  if (finds_place) plan.scratch("places", rows * spans, u32);
  add_launch("partials", f32, spans, spans, spans);
  return plan;
}

}  // namespace

void kernels::sum(const Queue& queue, const TensorView& x, const TensorView& out) {
  run_strided(queue, "sum", {{"x", x}, {"out", out}}, reduce_plan, Reduction::sum, x.dtype(),
              x.shape());
}

void kernels::max(const Queue& queue, const TensorView& x, const TensorView& out) {
  run_strided(queue, "max", {{"x", x}, {"out", out}}, reduce_plan, Reduction::max, x.dtype(),
              x.shape());
}

void kernels::argmax(const Queue& queue, const TensorView& x, const TensorView& out) {
  run_strided(queue, "argmax", {{"x", x}, {"out", out}}, reduce_plan, Reduction::argmax, x.dtype(),
              x.shape());
}

#ifndef IRON_KERNELS_LIBRARY

namespace {

constexpr std::size_t long_row = 131072 + 1;  // One past a whole number of spans, on any device.

double reduced(Reduction reduction, std::span<const double> row) {
  if (reduction == Reduction::sum) return std::reduce(row.begin(), row.end());
  auto peak = std::ranges::find_if(row, [](double value) { return std::isnan(value); });
  if (peak == row.end()) peak = std::ranges::max_element(row);
  return reduction == Reduction::max ? *peak : static_cast<double>(peak - row.begin());
}

// The terms of a sum must have one sign, so that its roundings bound its relative error.
TestSetup reduce_test(Reduction reduction, const std::vector<double>& values, std::size_t n,
                      DType dt, const Layouts& layouts = {}) {
  const DeviceInfo& device = current_device();
  const auto x = TestBuffer::from_values("x", values, dt);
  std::vector<double> want;
  map_rows(x.values(), n, [&](std::span<double> row) { want.push_back(reduced(reduction, row)); });
  const std::size_t span = choose_span(device, dt, n);
  const std::size_t spans = ceil_div(n, span);
  const std::size_t depth =
      summation_depth(choose_span_layout(device, dt, n, span), dt, span) +
      summation_depth(choose_span_layout(device, f32, spans, spans), f32, spans);
  return test_of(reduce_plan(device, layouts, reduction, dt, {want.size(), n}), {x},
                 {TestBuffer::from_values("out", want, reduction == Reduction::argmax ? u32 : dt)})
      .tolerance(reduction == Reduction::sum ? static_cast<double>(depth) * f32_rounding : 0, 0);
}

// All are negative, so that padding of zero would win. In 16 bits, many tie for the greatest.
TestSetup random_test(Reduction reduction, std::size_t rows, std::size_t n, DType dt,
                      const Layouts& layouts = {}) {
  return reduce_test(reduction, random_values("x", rows * n, -0.5, -0.25), n, dt, layouts);
}

// Each row is a constant with two other values in it, one of them at its very end.
TestSetup extremes_test(Reduction reduction, std::size_t n, DType dt) {
  std::vector<double> values;
  for (const auto& [most, middle, last] :
       std::vector<std::array<double, 3>>{{-infinity, -infinity, -infinity},
                                          {1, infinity, -NAN},
                                          {0, 1, 2},
                                          {-1, -0.0, 0},
                                          {1, NAN, NAN},
                                          {1, -infinity, infinity}}) {
    values.resize(values.size() + n, most);
    values[values.size() - 1 - (n / 2)] = middle;
    values.back() = last;
  }
  return reduce_test(reduction, values, n, dt);
}

BenchSetup reduce_bench(Reduction reduction, DType dt, std::size_t row = 0) {
  const std::size_t n = current_device().is_gpu ? 256 << 20 : 16 << 20;
  return bench_of(reduce_plan(current_device(), {}, reduction, dt,
                              row == 0 ? Shape(n) : Shape(n / row, row)))
      .flops(n);
}

}  // namespace

IRON_TEST("reduce/sum", f32, f16, bf16) { return random_test(Reduction::sum, 2, long_row, dt); }
IRON_TEST("reduce/sum/rows", bf16) { return random_test(Reduction::sum, 9, 4096, dt); }
IRON_TEST("reduce/sum/short", f32) { return random_test(Reduction::sum, 37, 13, dt); }
IRON_TEST("reduce/sum/one", f32) { return random_test(Reduction::sum, 1, 1, dt); }
IRON_TEST("reduce/sum/extremes", f32) { return extremes_test(Reduction::sum, long_row, dt); }
IRON_TEST("reduce/max", f32, f16) { return random_test(Reduction::max, 9, 1031, dt); }
IRON_TEST("reduce/max/extremes", bf16) { return extremes_test(Reduction::max, long_row, dt); }
IRON_TEST("reduce/argmax", f32, bf16) { return random_test(Reduction::argmax, 3, long_row, dt); }
IRON_TEST("reduce/argmax/rows", f16) { return random_test(Reduction::argmax, 37, 257, dt); }
IRON_TEST("reduce/argmax/strided", bf16) {
  return random_test(Reduction::argmax, 2, long_row, dt,
                     {{{"x", {{2, long_row}, {long_row + 4, 1}}}}});
}
IRON_TEST("reduce/argmax/one", f32) { return random_test(Reduction::argmax, 3, 1, dt); }
IRON_TEST("reduce/argmax/extremes", f32, bf16) {
  return extremes_test(Reduction::argmax, long_row, dt);
}

IRON_BENCH("reduce/sum", f32, f16, bf16) { return reduce_bench(Reduction::sum, dt); }
IRON_BENCH("reduce/sum_rows", bf16) { return reduce_bench(Reduction::sum, dt, 4096); }
IRON_BENCH("reduce/max", f32) { return reduce_bench(Reduction::max, dt); }
IRON_BENCH("reduce/argmax", bf16) { return reduce_bench(Reduction::argmax, dt, 131072); }

#endif
