#include "cpu_rows.h"

#include <array>

namespace iron::kernels {
namespace {

constexpr unsigned row_lanes = 16;

// The longest shared array. A longer row's exponentials are computed twice.
constexpr unsigned most_kept = 1 << 16;

// Combines `term(column, exists)` over this thread's columns, in four chains that do not wait for
// each other. They start again in each chunk, so that a long sum rounds seldom. Columns have 64
// bits, so that their constant terms cost nothing.
template <class Combine, class Term>
Value<f32> over_columns(const Value<u32>& n, float identity, const Combine& combine,
                        const Term& term) {
  constexpr unsigned chains = 4;
  constexpr unsigned step = chains * row_lanes;
  constexpr unsigned chunk = 16 * step;
  const auto lane = cast<u64>(local_id());
  const auto whole = cast<u64>(n - (n % step));
  Value<f32> total = identity;
  for (const auto start : range<u64>(0, whole, chunk)) {
    std::array<Value<f32>, chains> parts{identity, identity, identity, identity};
    for (const auto first : range<u64>(start, min(start + chunk, whole), step)) {
      for (unsigned k = 0; k < chains; ++k)
        parts.at(k) = combine(parts.at(k), term(first + lane + (k * row_lanes), true));
    }
    total = combine(total, combine(combine(parts[0], parts[1]), combine(parts[2], parts[3])));
  }
  for (const auto first : range(n - (n % step), n, row_lanes))
    total = combine(total, term(cast<u64>(first) + lane, first + local_id() < n));
  return total;
}

template <class Term>
Value<f32> sum_over_columns(const Value<u32>& n, const Term& term) {
  return group_sum(over_columns(n, 0, [](const auto& a, const auto& b) { return a + b; }, term));
}

}  // namespace

IRON_KERNEL_TU(vector_sums, (f32, f16, bf16), (f32, f16, bf16), Tensor<T> x, Tensor<U> sums,
               Scalar<u32> n, Scalar<u32> stride, Scalar<u32> span, Scalar<u32> spans) {
  Value<u32> row = group_id();
  IRON_IF(spans > 1) {  // A division takes as long as a short row.
    row /= spans;
  }
  const auto offset = (group_id() - (row * spans)) * span;
  const auto start = cast<u64>((row * stride) + offset);
  const auto total = sum_over_columns(min(span, n - offset),
                                      [&](const Value<u64>& column, const Value<boolean>& exists) {
                                        return cast<f32>(load(x[start + column], exists));
                                      });
  store(sums[group_id()], cast<U>(total), local_id() == 0);
}

IRON_KERNEL(vector_softmax, Tensor<T> x, Tensor<T> out, Scalar<u32> n, Scalar<u32> x_stride,
            Scalar<u32> out_stride, Constant<boolean> x_is_out, Constant<boolean> keeps_row) {
  const bool keeps = keeps_row.value_or(false);
  if (keeps) require(n <= most_kept, "a row fits in shared memory");
  const auto kept = shared<f32>(keeps ? most_kept : 1);
  const auto element = [&](const Value<u64>& column, const Value<boolean>& exists) {
    const auto place = cast<u64>(group_id() * x_stride) + column;
    return cast<f32>(load((x_is_out.value_or(false) ? out : x)[place], exists, -infinity));
  };
  const auto greater = [](const auto& a, const auto& b) { return max(a, b); };
  const auto peak = group_max(over_columns(n, -infinity, greater, element));
  const auto total =
      sum_over_columns(n, [&](const Value<u64>& column, const Value<boolean>& exists) {
        const Value<f32> exponential = exp(element(column, exists) - peak);
        if (keeps) store(kept[column], exponential);
        return exponential;
      });

  const auto scale = 1.0f / total;
  const auto write = [&](const Value<u32>& first, const Value<boolean>& exists) {
    const auto column = cast<u64>(first + local_id());
    const Value<f32> exponential =
        keeps ? load(kept[column], exists) : exp(element(column, exists) - peak);
    store(out[cast<u64>(group_id() * out_stride) + column], cast<T>(exponential * scale), exists);
  };
  const auto whole = n - (n % row_lanes);
  for (const auto first : range(0, whole, row_lanes)) write(first, true);
  write(whole, whole + local_id() < n);
}

void add_vector_sums(Plan& plan, const StridedRows& x, std::size_t span,
                     const Plan::Binding& sums) {
  const std::size_t spans = ceil_div(x.n, span);
  plan.launch(vector_sums::kernel_ir_for(x.dtype, spans > 1 ? f32 : plan.operand("out").dtype),
              Grid::groups(x.rows * spans, row_lanes),
              {x.tensor, sums, x.n, x.stride, span, spans});
}

void add_vector_softmax(Plan& plan, const StridedRows& x, std::size_t out_stride) {
  plan.launch(vector_softmax::kernel_ir_for(x.dtype), Grid::groups(x.rows, row_lanes),
              {x.tensor, "out", x.n, x.stride, out_stride},
              {{"x_is_out", x.tensor.operand.empty()}, {"keeps_row", x.n <= most_kept}});
}

}  // namespace iron::kernels
