#include "attention/call.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace iron::kernels {
namespace {

constexpr std::size_t most_keys = (std::size_t{1} << 31) - 1;

void require_ranks(const AttentionRequest& request) {
  const bool is_flat = request.is_paged || request.variant.is_ragged;
  constexpr int any = Shape::max_rank;
  const int of_keys = request.is_paged ? 4 : 3;
  require_rank("q", request.q, request.one_token && !is_flat ? 2 : 3, is_flat ? 3 : any);
  require_rank("k", request.k, of_keys, is_flat ? of_keys : any);
  require_rank("v", request.v, of_keys, is_flat ? of_keys : any);
  if (request.is_paged) require_rank("page_table", request.page_table, 2, 2);
  if (request.variant.is_ragged && request.starts == 0)
    refuse("the starts of the queries are empty, and must end with the end of the last sequence");
}

// Returns the axes that count the heads of queries and of keys.
std::pair<Shape, Shape> heads_of(const AttentionRequest& request) {
  const Shape& q = request.q;
  const Shape& k = request.k;
  if (request.variant.is_ragged) return {q[-2], k[-2]};
  const Shape q_heads = request.one_token ? q.without(-1) : q.without(-1).without(-1);
  return {q_heads, request.is_paged ? q_heads.with(-1, k[-2]) : k.without(-1).without(-1)};
}

AttentionSizes sizes_of(const AttentionRequest& request) {
  require_ranks(request);
  const Shape& q = request.q;
  const Shape& k = request.k;
  const Shape& v = request.v;
  const auto [q_heads, k_heads] = heads_of(request);
  const auto check = [&](bool holds, const char* name, const Shape& shape, const char* rule) {
    if (holds) return;
    refuse(std::string(name) + " has the shape " + to_string(shape) + " and k " + to_string(k) +
           ": " + rule);
  };
  check(v.without(-1) == k.without(-1), "v", v, "only their last axes may differ");
  check(q[-1] == k[-1], "q", q, "their last axes must be the same");
  check(q_heads.without(-1) == k_heads.without(-1), "q", q,
        "the axes before their heads must be the same");
  const std::size_t sharing = q_heads[-1] / std::max<std::size_t>(k_heads[-1], 1);
  check(sharing * k_heads[-1] == q_heads[-1], "q", q, "q's heads must be a multiple of k's");
  const int token_axis = request.variant.is_ragged ? 0 : -2;
  const std::size_t keys =
      request.is_paged ? std::min(request.page_table[1] * k[1], most_keys) : k[token_axis];
  return {k_heads.volume(), sharing, request.one_token ? 1 : q[token_axis], keys, k[-1], v[-1]};
}

void require_positive(const char* name, float value) {
  if (value < 0 || !std::isnormal(value * std::numbers::log2e_v<float>))
    refuse(std::string(name) + " must be positive and finite, and is " +
           ConstValue(value).to_string());
}

Layout heads_first(const Layout& layout) { return layout.transposed(-2, -3); }

}  // namespace

AttentionRequest AttentionRequest::of(const Shape& q, const Shape& k, const Shape& v,
                                      const AttentionOptions& options) {
  const std::size_t size = q.rank() == 0 ? 1 : std::max<std::size_t>(q[-1], 1);
  return {.q = q,
          .k = k,
          .v = v,
          .variant = {.causal = options.causal,
                      .has_window = options.scores.window > 0,
                      .has_cap = options.scores.soft_cap != 0,
                      .has_sinks = options.scores.sinks.has_value(),
                      .has_totals = options.log_totals.has_value()},
          .scale = options.scale.value_or(static_cast<float>(1 / std::sqrt(size))),
          .soft_cap = options.scores.soft_cap,
          .window = options.scores.window};
}

void AttentionRequest::set_starts(const TensorView& query_starts) {
  variant.is_ragged = true;
  starts = query_starts.shape().volume();
}

TensorView AttentionRequest::set_lengths(const TensorView& lengths) {
  variant.has_lengths = true;
  has_signed_lengths = lengths.dtype() == i32;
  return has_signed_lengths ? TensorView(lengths.data(), lengths.shape(), lengths.strides(), u32)
                            : lengths;
}

AttentionCall::AttentionCall(const Layouts& layouts, DType dt, const AttentionRequest& asked)
    : dtype(dt), request(asked), sizes(sizes_of(asked)), plan(layouts) {
  const AttentionVariant& variant = request.variant;
  require_dtype("q", dt);
  require_positive("scale", request.scale);
  if (variant.has_cap) require_positive("soft_cap", request.soft_cap);
  if (variant.has_window && !variant.causal) refuse("a window is only for causal attention");
  plan.input("q", request.q, dt);
  plan.input("k", request.k, dt);
  plan.input("v", request.v, dt);
  if (variant.has_sinks) plan.input("sinks", heads_in_sequence(), f32);
  if (variant.is_ragged) plan.input("query_starts", request.starts, u32);
  if (variant.is_ragged && !request.is_paged) plan.input("key_starts", request.starts, u32);
  if (!variant.has_lengths) return;
  const Shape sequences =
      variant.is_ragged ? Shape(request.starts - 1) : request.q.without(-1).without(-1);
  plan.input("lengths", sequences, u32);
  if (request.is_paged) plan.input("page_table", request.page_table.with(0, sequences[0]), u32);
}

float AttentionCall::factor() const {
  const double scale = request.variant.has_cap ? request.soft_cap : request.scale;
  return static_cast<float>(scale * std::numbers::log2e);
}

std::array<std::size_t, 3> AttentionCall::take_heads(const char* name) {
  return kernels::take_heads(plan, name, request.is_paged || request.variant.is_ragged);
}

void AttentionCall::bind_strides(std::vector<Plan::Binding>& arguments,
                                 std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto strides = take_heads(name);
    arguments.insert(arguments.end(), strides.begin(), strides.end());
  }
}

std::array<std::size_t, 3> take_heads(Plan& plan, const char* name, bool tokens_first) {
  const auto suits = [](const Layout& stored) { return has_matrices(stored, 3); };
  const auto suits_swapped = [](const Layout& stored) {
    return has_matrices(heads_first(stored), 3);
  };
  const Layout layout = tokens_first ? heads_first(plan.take_as_stored(name, suits_swapped))
                                     : plan.take_as_stored(name, suits);
  return {layout.outer_stride(3).value_or(0), layout.stride_or(-3, 0),
          layout.stride_or(-2, layout.shape[-1])};
}

std::size_t head_tile(const DeviceInfo& device, DType dt, std::size_t size) {
  // A GPU must hold at least 64 queries, 32 keys and 32 values, with as much again to work in.
  const std::size_t most =
      is_cpu(device) ? 256 : std::min(512 / size_of(dt), device.shared_bytes / 256 / size_of(dt));
  const std::size_t pieces = ceil_div(std::max<std::size_t>(size, 1), most / 32 * 32);
  return ceil_div(std::max<std::size_t>(size, 1), pieces * 32) * 32;
}

bool tiles_fit(const DeviceInfo& device, DType dt, TileShape scores, std::size_t depth,
               std::size_t width) {
  const std::size_t elements =
      (scores.rows * (depth + scores.columns)) + (2 * (depth + width) * scores.columns);
  return elements * size_of(dt) <= device.shared_bytes;
}

}  // namespace iron::kernels
