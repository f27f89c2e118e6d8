// A cache in pages: adding to it, and attending to it.
#include <iron/kernels/paged_attention.h>

#include <numeric>

#include "attention/call.h"
#include "attention/keys.h"
#include "plan/run.h"
#include "plan/runs.h"
#include "plan/team.h"

using namespace iron;
using namespace iron::kernels;

// A team copies one head of one token, and with `has_second` does so for a second cache too.
IRON_KERNEL_TU(append_heads, (f32, f16, bf16), (i32, i64), Tensor<U> slots, Scalar<u32> tokens,
               Scalar<u32> heads, Scalar<u32> capacity, Scalar<u32> page_size, Tensor<T> x,
               Tensor<T> cache, Scalar<u32> size, Scalar<u32> x_head, Scalar<u32> x_token,
               Scalar<u32> cache_page, Scalar<u32> cache_head, Scalar<u32> cache_token, Tensor<T> y,
               Tensor<T> second, Scalar<u32> second_size, Scalar<u32> y_head, Scalar<u32> y_token,
               Scalar<u32> second_page, Scalar<u32> second_head, Scalar<u32> second_token,
               Constant<u32> threads, Constant<u32> run_width, Constant<boolean> has_second) {
  const Team team(threads.value_or(simd_size));
  const std::size_t run = run_width.value_or(1);
  const auto token = team.id() / heads;
  const auto head = team.id() % heads;
  const auto slot = cast<u64>(cast<i64>(load(slots[token], token < tokens, -1)));
  const auto copy = [&](const Heads<T>& from, const Heads<T>& to, const Value<u32>& columns) {
    const auto source = (head * from.head_stride) + (token * from.row_stride);
    const auto target = (cast<u32>(slot) / page_size * to.sequence_stride) +
                        (head * to.head_stride) + (cast<u32>(slot) % page_size * to.row_stride);
    for (const auto i : range(team.member() * run, columns, team.size() * run))
      write_run(to.tensor[target + i], read_run(from.tensor[source + i], run));
  };
  IRON_IF(slot < cast<u64>(capacity)) {
    copy({x, 0, x_head, x_token}, {cache, cache_page, cache_head, cache_token}, size);
    if (has_second.value_or(false))
      copy({y, 0, y_head, y_token}, {second, second_page, second_head, second_token}, second_size);
  }
}

namespace {

std::vector<Plan::Binding> copy_arguments(Plan& plan, const char* name, const char* cache) {
  const auto from = take_heads(plan, name, true);
  const auto to = take_heads(plan, cache, true);
  return {name, cache, plan.operand(name).shape[-1], from[1], from[2], to[0], to[1], to[2]};
}

Plan append_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, DType slot_dtype,
                 const Shape& k, const Shape& k_pages, const Shape& v_pages) {
  require_dtype("k", dt);
  require_dtype("slots", slot_dtype, {i32, i64});
  require_rank("k", k, 3, 3);
  require_rank("k_pages", k_pages, 4, 4);
  require_rank("v_pages", v_pages, 4, 4);
  const std::size_t tokens = k[0];
  const std::size_t heads = k_pages[2];
  Plan plan(layouts);
  plan.input("k", {tokens, heads, k_pages[3]}, dt);
  plan.input("v", {tokens, heads, v_pages[3]}, dt);
  plan.input("slots", tokens, slot_dtype);
  plan.updated("k_pages", k_pages, dt);
  plan.updated("v_pages", k_pages.with(3, v_pages[3]), dt);
  const std::size_t capacity = k_pages[0] * k_pages[1];
  if (tokens * heads * capacity == 0) return plan;

  const bool are_interleaved = plan.keep_apart("k_pages", "v_pages");
  const std::size_t run =
      is_cpu(device) ? 1 : std::gcd(std::gcd(k_pages[3], v_pages[3]), std::size_t{widest_run(dt)});
  const Team team = Team::choose(device, std::max<std::size_t>(k_pages[3] / run, 1), 1);
  const auto launch = [&](const std::vector<Plan::Binding>& first,
                          const std::vector<Plan::Binding>& second) {
    std::vector<Plan::Binding> arguments{"slots", tokens, heads, capacity, k_pages[1]};
    arguments.insert(arguments.end(), first.begin(), first.end());
    arguments.insert(arguments.end(), second.begin(), second.end());
    plan.add({append_heads::kernel_ir_for(dt, slot_dtype),
              team.grid(tokens * heads),
              arguments,
              {{"threads", team.size()}, {"run_width", run}, {"has_second", !are_interleaved}}});
  };
  const auto keys = copy_arguments(plan, "k", "k_pages");
  const auto values = copy_arguments(plan, "v", "v_pages");
  const std::vector<Plan::Binding> none(keys.size());
  launch(keys, are_interleaved ? none : values);
  if (are_interleaved) launch(values, none);
  return plan;
}

}  // namespace

void kernels::append_cache(const Queue& queue, const TensorView& k, const TensorView& v,
                           const TensorView& slots, const TensorView& k_pages,
                           const TensorView& v_pages) {
  run_strided(queue, "append_cache",
              {{"k", k}, {"v", v}, {"slots", slots}, {"k_pages", k_pages}, {"v_pages", v_pages}},
              append_plan, k.dtype(), slots.dtype(), k.shape(), k_pages.shape(), v_pages.shape());
}

void kernels::paged_attention(const Queue& queue, const TensorView& q, const TensorView& k_pages,
                              const TensorView& v_pages, const TensorView& page_table,
                              const TensorView& lengths,
                              const std::optional<TensorView>& query_starts, const TensorView& out,
                              std::optional<float> scale, const ScoreOptions& scores) {
  auto request =
      AttentionRequest::of(q.shape(), k_pages.shape(), v_pages.shape(), {true, scale, scores});
  request.page_table = page_table.shape();
  request.is_paged = true;
  const TensorView words = request.set_lengths(lengths);
  request.one_token = !query_starts;
  if (query_starts) request.set_starts(*query_starts);
  run_strided(queue, "paged_attention",
              {{"q", q},
               {"k", k_pages},
               {"v", v_pages},
               {"page_table", page_table},
               {"lengths", words},
               {"query_starts", query_starts},
               {"sinks", scores.sinks},
               {"out", out}},
              query_starts ? attention_plan : decode_plan, q.dtype(), request);
}

#ifndef IRON_KERNELS_LIBRARY

#include "plan/setups.h"

IRON_TEST("attention/append", bf16) {
  const auto named = [&](const char* name, const std::vector<double>& values) {
    return TestBuffer::from_values(name, values, dt);
  };
  return test_of(append_plan(current_device(), {}, dt, i32, {4, 1, 2}, {2, 2, 1, 2}, {2, 2, 1, 1}),
                 {named("k", {1, 2, 3, 4, 5, 6, 7, 8}), named("v", {-1, -2, -3, -4}),
                  TestBuffer::from_values("slots", {3, -1, 0, 4}, i32),
                  TestBuffer::zeros("k_pages", 8, dt), TestBuffer::zeros("v_pages", 4, dt)},
                 {named("k_pages", {5, 6, 0, 0, 0, 0, 1, 2}), named("v_pages", {-3, 0, 0, -1})});
}

#endif
