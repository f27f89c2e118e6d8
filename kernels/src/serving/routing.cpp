// Sending tokens to the experts of a mixture, and combining what those return.
#include <iron/kernels/experts.h>

#include <bit>

#include "plan/run.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// A NaN loses to any number, so one stands for each expert that is taken or does not exist.
IRON_KERNEL(choose_experts, Tensor<T> logits, Tensor<f32> weights, Tensor<u32> chosen,
            Scalar<u32> tokens, Scalar<u32> experts, Scalar<u32> k, Constant<u32> tile_tokens,
            Constant<u32> tile_experts, Constant<u32> tile_choices,
            Constant<boolean> renormalizes) {
  const TileShape shape(tile_tokens.value_or(8), tile_experts.value_or(32));
  const TileShape choices(shape.rows, tile_choices.value_or(8));
  const auto token = group_id() * shape.rows;
  const auto all = cast<f32>(load(View(logits, tokens, experts)(token, 0), shape, -infinity));
  const auto expert = column_indices(shape.columns);
  const auto peak = row_max(all);

  auto left = select(expert < experts, all, NAN);
  Tile<f32> powers(choices);
  Tile<u32> winners(choices);
  for (const auto choice : range(0, k)) {
    const auto winner = argmax(left, 1, true);
    const auto is_now = column_indices(choices.columns) == choice;
    powers = select(is_now, iron::exp(row_max(left) - peak), powers);
    winners = select(is_now, winner, winners);
    left = select(expert == winner, NAN, left);
  }
  const auto total = row_sum(renormalizes.value_or(true) ? powers : iron::exp(all - peak));
  store(View(weights, tokens, k)(token, 0), powers / total);
  store(View(chosen, tokens, k)(token, 0), winners);
}

// A counting sort, in which each group places one expert's choices.
IRON_KERNEL_T(assign_slots, (u32), Tensor<T> chosen, Tensor<T> slots, Tensor<T> rows,
              Tensor<T> ends, Scalar<u32> count, Scalar<u32> k, Constant<u32> tile_length) {
  const unsigned length = tile_length.value_or(1024);
  const auto experts_from = [&](const Value<u32>& i) {
    return load(View(chosen, count)(i), {length}, ~0U);
  };
  Tile<u32> earlier({length});
  for (const auto i : range(0, count, length)) earlier += cast<u32>(experts_from(i) < group_id());
  Value<u32> next = tile_sum(earlier);
  for (const auto i : range(0, count, length)) {
    const auto is_own = experts_from(i) == group_id();
    const auto slot = next + tile_ops::cumsum(cast<u32>(is_own)) - 1;
    store(View(slots, count)(i), slot, is_own);
    scatter(rows, slot, (i + arange(length)) / k, is_own);
    next += tile_sum(cast<u32>(is_own));
  }
  store(ends[group_id()], next, local_id() == 0);
}

IRON_KERNEL(combine_slots, Tensor<T> x, Tensor<u32> slots, Tensor<f32> weights, Tensor<T> out,
            Scalar<u32> tokens, Scalar<u32> k, Scalar<u32> slot_count, Scalar<u32> n,
            Constant<u32> tile_width) {
  const unsigned width = tile_width.value_or(1024);
  const auto pieces = (n + (width - 1)) / width;
  const auto token = group_id() / pieces;
  const auto column = group_id() % pieces * width;
  Tile<f32> sum({1, width});
  for (const auto choice : range(token * k, (token + 1) * k)) {
    const auto slot = load(slots[choice]);
    const auto weight = select(slot < slot_count, load(weights[choice]), 0.0f);
    sum = fma(cast<f32>(load(View(x, slot_count, n)(min(slot, slot_count), column), {1, width})),
              weight, sum);
  }
  store(View(out, tokens, n)(token, column), cast<T>(sum));
}

namespace {

constexpr std::size_t most_experts = 1024;

Plan routing_plan(const DeviceInfo& device, DType dt, const Shape& logits, std::size_t k,
                  bool renormalize) {
  require_dtype("logits", dt);
  require_rank("logits", logits, 2, 2);
  const std::size_t tokens = logits[0];
  const std::size_t experts = logits[1];
  if (experts > most_experts || k > experts) {
    refuse("k is " + std::to_string(k) + " of " + std::to_string(experts) +
           " experts, and may be up to all of at most " + std::to_string(most_experts));
  }
  Plan plan;
  plan.input("logits", logits, dt);
  plan.output("weights", {tokens, k}, f32);
  plan.output("slots", {tokens, k}, u32);
  plan.output("rows", tokens * k, u32);
  plan.output("ends", experts, u32);
  if (experts == 0) return plan;

  plan.scratch("chosen", tokens * k, u32);
  const std::size_t width = std::max<std::size_t>(std::bit_ceil(experts), 16);
  const std::size_t height = std::max<std::size_t>(512 / width, 4);
  if (tokens * k > 0) {
    plan.launch(choose_experts::kernel_ir_for(dt),
                Grid::groups(ceil_div(tokens, height), tile_group(device, 128)),
                {"logits", "weights", "chosen", tokens, experts, k},
                {{"tile_tokens", height},
                 {"tile_experts", width},
                 {"tile_choices", std::bit_ceil(k)},
                 {"renormalizes", renormalize}});
  }
  const std::size_t length = tokens * k > 1024 ? 8192 : 1024;
  plan.launch(assign_slots::kernel_ir_for(u32),
              Grid::groups(experts, tile_group(device, length > 1024 ? 1024 : 256)),
              {"chosen", "slots", "rows", "ends", tokens * k, k}, {{"tile_length", length}});
  return plan;
}

Plan combining_plan(const DeviceInfo& device, DType dt, const Shape& x, const Shape& slots) {
  require_dtype("x", dt);
  require_rank("x", x, 2, 2);
  require_rank("slots", slots, 2, 2);
  Plan plan;
  plan.input("x", x, dt);
  plan.input("slots", slots, u32);
  plan.input("weights", slots, f32);
  plan.output("out", {slots[0], x[1]}, dt);
  if (slots[0] * x[1] == 0) return plan;
  constexpr std::size_t width = 1024;
  plan.launch(combine_slots::kernel_ir_for(dt),
              Grid::groups(slots[0] * ceil_div(x[1], width), tile_group(device, 128)),
              {"x", "slots", "weights", "out", slots[0], slots[1], x[0], x[1]},
              {{"tile_width", width}});
  return plan;
}

}  // namespace

void kernels::route_tokens(const Queue& queue, const TensorView& logits, const TensorView& weights,
                           const TensorView& slots, const TensorView& rows, const TensorView& ends,
                           std::size_t k, bool renormalize) {
  run(queue, "route_tokens",
      {{"logits", logits}, {"weights", weights}, {"slots", slots}, {"rows", rows}, {"ends", ends}},
      routing_plan, logits.dtype(), logits.shape(), k, renormalize);
}

void kernels::combine_experts(const Queue& queue, const TensorView& x, const TensorView& slots,
                              const TensorView& weights, const TensorView& out) {
  run(queue, "combine_experts", {{"x", x}, {"slots", slots}, {"weights", weights}, {"out", out}},
      combining_plan, x.dtype(), x.shape(), slots.shape());
}

#ifndef IRON_KERNELS_LIBRARY

#include "plan/setups.h"

// The first token's best logits tie, and nobody chooses the second expert.
IRON_TEST("experts/route", f32) {
  const double high = 1 / (1 + std::exp(-1.0));
  return test_of(
      routing_plan(current_device(), dt, {3, 4}, 2, true),
      {TestBuffer::from_values("logits", {2, 0, 2, 1, 0, -1, 4, 5, 3, 0, 1, 2}, dt)},
      {TestBuffer::from_values("weights", {0.5, 0.5, high, 1 - high, high, 1 - high}, f32),
       TestBuffer::from_values("slots", {0, 2, 4, 3, 1, 5}, u32),
       TestBuffer::from_values("rows", {0, 2, 0, 1, 1, 2}, u32),
       TestBuffer::from_values("ends", {2, 2, 4, 6}, u32)});
}

IRON_TEST("experts/combine", bf16) {
  return test_of(combining_plan(current_device(), dt, {3, 2}, {2, 2}),
                 {TestBuffer::from_values("x", {1, 2, 3, 4, 5, 6}, dt),
                  TestBuffer::from_values("slots", {2, 0, 1, 3}, u32),
                  TestBuffer::from_values("weights", {0.5, 2, -1, NAN}, f32)},
                 {TestBuffer::from_values("out", {4.5, 7, -3, -4}, dt)});
}

#endif
