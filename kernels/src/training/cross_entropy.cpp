// Cross-entropy, whose gradient is written while its row is still on the chip.
#include <iron/kernels/cross_entropy.h>

#include "exponentials.h"
#include "plan/run.h"

using namespace iron;
using namespace iron::kernels;

IRON_KERNEL_TU(cross_entropy_rows, (f32, f16, bf16), (i32, i64), Tensor<T> logits,
               Tensor<U> targets, Tensor<f32> d_losses, Tensor<f32> losses, Tensor<T> d_logits,
               Scalar<u32> rows, Scalar<u32> n, Scalar<u32> stride, Scalar<u32> gradient_stride,
               Constant<boolean> has_gradient, Constant<boolean> has_d_losses,
               Constant<boolean> in_place, Constant<u64> row_layout) {
  const auto layout = RowLayout::from(row_layout);
  const Team team = layout.team();
  const Array<T> x = in_place.value_or(false) ? d_logits : logits;
  const auto exists = team.is_among(rows);
  const auto target = cast<i64>(load(targets[team.id()], exists));
  const auto is_ignored = target < 0;
  const auto is_known = (target >= 0) & (target < cast<i64>(n));
  // One thread reads this, before any can have written over it.
  const auto reports = exists & (team.member() == 0);
  const auto chosen = load(x[(team.id() * stride) + cast<u32>(target)], reports & is_known, NAN);
  if (in_place.value_or(false)) barrier();

  Row<T> row(layout, {x}, team.id() * stride, select(exists, n, 0), -infinity);
  const Exponentials own = add_exponentials(row, team);
  store(losses[team.id()],
        select(is_ignored, 0.0f, own.row_peak - cast<f32>(chosen) + iron::log(own.row_total)),
        reports);
  if (!has_gradient.value_or(false)) return;

  const auto given =
      has_d_losses.value_or(false) ? load(d_losses[team.id()], exists) : Value<f32>(1);
  const auto slope = select(is_known, given, NAN);
  const auto scale = own.scale * slope;
  row.pass([&](const Batch& batch) {
    for (const Piece& piece : batch) {
      Run<> values = piece.values;
      for (auto& value : values) value = quick_exp(value - own.peak) * scale;
      const auto place = cast<u32>(target) - piece.column;
      IRON_IF(is_ignored | (place < values.size())) {
        for (std::size_t k = 0; k < values.size(); ++k)
          values[k] = select(is_ignored, 0.0f, values[k] - select(place == k, slope, 0.0f));
      }
      IRON_IF(piece.exists) {
        row.write({d_logits, team.id() * gradient_stride}, piece, values);
      }
    }
  });
}

static Plan cross_entropy_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                               DType target_dtype, const Shape& shape, bool has_gradient,
                               bool has_d_losses) {
  require_dtype("logits", dt);
  require_dtype("targets", target_dtype, {i32, i64});
  require_rank("logits", shape, 1);
  const std::size_t n = shape[-1];
  const std::size_t rows = shape.without(-1).volume();
  Plan plan(layouts);
  plan.input("logits", shape, dt);
  plan.input("targets", shape.without(-1), target_dtype);
  if (has_d_losses) plan.input("d_losses", shape.without(-1), f32);
  plan.output("losses", shape.without(-1), f32);
  if (has_gradient) plan.output("d_logits", shape, dt);
  if (rows == 0) return plan;

  const RowLayout layout =
      has_gradient ? choose_row_layout(device, dt, n) : choose_span_layout(device, dt, n, n);
  const std::size_t stride = take_rows(plan, "logits");
  const std::size_t gradient_stride = has_gradient ? take_rows(plan, "d_logits") : n;
  const bool in_place = has_gradient && plan.read_in_place("logits") == "d_logits";
  plan.launch(cross_entropy_rows::kernel_ir_for(dt, target_dtype), layout.team().grid(rows),
              {in_place ? Plan::Binding() : "logits", "targets", plan.if_declared("d_losses"),
               "losses", plan.if_declared("d_logits"), rows, n, stride, gradient_stride},
              {{"has_gradient", has_gradient},
               {"has_d_losses", has_d_losses},
               {"in_place", in_place},
               {"row_layout", layout.bits()}});
  return plan;
}

void kernels::cross_entropy(const Queue& queue, const TensorView& logits, const TensorView& targets,
                            const TensorView& losses) {
  run_strided(queue, "cross_entropy",
              {{"logits", logits}, {"targets", targets}, {"losses", losses}}, cross_entropy_plan,
              logits.dtype(), targets.dtype(), logits.shape(), false, false);
}

void kernels::cross_entropy_with_gradient(const Queue& queue, const TensorView& logits,
                                          const TensorView& targets,
                                          const std::optional<TensorView>& d_losses,
                                          const TensorView& losses, const TensorView& d_logits) {
  run_strided(queue, "cross_entropy_with_gradient",
              {{"logits", logits},
               {"targets", targets},
               {"d_losses", d_losses},
               {"losses", losses},
               {"d_logits", d_logits}},
              cross_entropy_plan, logits.dtype(), targets.dtype(), logits.shape(), true,
              d_losses.has_value());
}

#ifndef IRON_KERNELS_LIBRARY

#include "oracles.h"
#include "plan/setups.h"

// The targets are the first column, the last, one to ignore, and one inside.
IRON_TEST("training/cross_entropy", f32) {
  constexpr std::size_t n = 1031;
  const std::vector<double> targets{0, n - 1, -100, 517};
  const auto logits = TestBuffer::random("logits", targets.size() * n, dt);
  std::vector<double> losses;
  const auto gradients = map_rows(logits.values(), n, [&](std::span<double> row) {
    const double target = targets[losses.size()];
    double total = 0;
    for (double& value : row) total += value = std::exp(value);
    for (double& value : row) value = target < 0 ? 0 : value / total;
    losses.push_back(target < 0 ? 0 : -std::log(row[static_cast<std::size_t>(target)]));
    if (target >= 0) row[static_cast<std::size_t>(target)] -= 1;
  });
  const auto depth = summation_depth(choose_row_layout(current_device(), dt, n), dt, n);
  return test_of(
             cross_entropy_plan(current_device(), {}, dt, i32, {targets.size(), n}, true, false),
             {logits, TestBuffer::from_values("targets", targets, i32)},
             {TestBuffer::from_values("losses", losses, f32),
              TestBuffer::from_values("d_logits", gradients, dt)})
      .tolerance((64 + static_cast<double>(depth)) * f32_rounding, 0);
}

#endif
