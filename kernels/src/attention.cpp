// Attention over whole sequences, one tile of scores at a time.
#include <iron/kernels/attention.h>

#include <bit>

#include "attend.h"
#include "plan/run.h"
#include "plan/tuned.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// Attends from the `height` queries at `row` to `step` keys at a time, for the values at `column`.
template <DType T>
static SoftmaxMean attend(const Queries<T>& own, const View<T>& key_view, const View<T>& value_view,
                          const Value<u32>& row, const Value<u32>& column,
                          const Value<u32>& queries, const Value<u32>& keys,
                          const Value<f32>& factor, unsigned height, unsigned step, unsigned width,
                          bool is_causal) {
  const auto keys_before = [&](const auto& query) {
    return iron::max(query + keys, queries) - queries;
  };
  const Value<u32> seen_by_all = is_causal ? keys_before(row + 1) : Value<u32>(keys);
  const Value<u32> end = is_causal ? min(keys_before(row + height), keys) : Value<u32>(keys);
  SoftmaxMean result({height, width}, factor);
  for (const auto i : range(0, end, step)) {
    auto scores = own.scores(key_view, i, step);
    IRON_IF(i + step > seen_by_all) {
      const auto key = i + column_indices(step);
      scores = select(is_causal ? key < keys_before(row + 1 + row_indices(height)) : key < keys,
                      scores, -infinity);
    }
    result.add(scores, value_view(i, column));
  }
  return result;
}

// The grid is tiles of queries, by heads, by pieces of a value that is wider than one tile.
IRON_KERNEL(attention_tiles, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<T> out,
            Scalar<u32> queries, Scalar<u32> keys, Scalar<u32> size, Scalar<u32> value_size,
            Scalar<u32> sharing, Scalar<u32> first_head, Scalar<f32> factor,
            Constant<u32> tile_queries, Constant<u32> tile_keys, Constant<u32> tile_size,
            Constant<u32> tile_value_size, Constant<boolean> in_pieces, Constant<boolean> causal) {
  fast_math();
  const unsigned height = tile_queries.value_or(64);
  const unsigned step = tile_keys.value_or(32);
  const unsigned width = tile_value_size.value_or(32);
  const auto row = group_id<0>() * height;
  const auto head = first_head + group_id<1>();
  const auto column = group_id<2>() * width;
  const auto first_key = head / sharing * keys;
  const View key_view(k[first_key * size], keys, size);
  const View value_view(v[first_key * value_size], keys, value_size);
  const Queries own(View(q[head * queries * size], queries, size), row, size,
                    {height, tile_size.value_or(32)}, in_pieces.value_or(false));

  const SoftmaxMean result = attend(own, key_view, value_view, row, column, queries, keys, factor,
                                    height, step, width, causal.value_or(false));
  const View out_view(out[head * queries * value_size], queries, value_size);
  store(out_view(row, column), cast<T>(result.mean()));
}

// Each tensor has strides between its sequences, which have `heads` heads, its heads and its rows.
IRON_KERNEL(strided_attention, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<T> out,
            Scalar<u32> queries, Scalar<u32> keys, Scalar<u32> size, Scalar<u32> value_size,
            Scalar<u32> sharing, Scalar<u32> first_head, Scalar<f32> factor, Scalar<u32> heads,
            Scalar<u32> q_sequence, Scalar<u32> q_head, Scalar<u32> q_row, Scalar<u32> k_sequence,
            Scalar<u32> k_head, Scalar<u32> k_row, Scalar<u32> v_sequence, Scalar<u32> v_head,
            Scalar<u32> v_row, Scalar<u32> out_sequence, Scalar<u32> out_head, Scalar<u32> out_row,
            Constant<u32> tile_queries, Constant<u32> tile_keys, Constant<u32> tile_size,
            Constant<u32> tile_value_size, Constant<boolean> in_pieces, Constant<boolean> causal) {
  fast_math();
  const unsigned height = tile_queries.value_or(64);
  const unsigned width = tile_value_size.value_or(32);
  const auto row = group_id<0>() * height;
  const auto column = group_id<2>() * width;
  const auto sequence = (first_head + group_id<1>()) / heads;
  const auto head = (first_head + group_id<1>()) % heads;
  const auto key_head = head / sharing;
  const View key_view(k[(sequence * k_sequence) + (key_head * k_head)], keys, size, k_row);
  const View value_view(v[(sequence * v_sequence) + (key_head * v_head)], keys, value_size, v_row);
  const Queries own(View(q[(sequence * q_sequence) + (head * q_head)], queries, size, q_row), row,
                    size, {height, tile_size.value_or(32)}, in_pieces.value_or(false));

  const SoftmaxMean result = attend(own, key_view, value_view, row, column, queries, keys, factor,
                                    height, tile_keys.value_or(32), width, causal.value_or(false));
  const View out_view(out[(sequence * out_sequence) + (head * out_head)], queries, value_size,
                      out_row);
  store(out_view(row, column), cast<T>(result.mean()));
}

namespace {

// `depth` and `width` are the columns of a tile of keys, and of one of values.
Constants default_tiles(const DeviceInfo& device, DType dt, const AttentionSizes& sizes,
                        std::size_t depth, std::size_t width) {
  const std::size_t most = is_cpu(device) ? 256 : 128;
  std::size_t height = std::clamp<std::size_t>(std::bit_ceil(sizes.queries), 64, most);
  std::size_t step = std::clamp<std::size_t>(std::bit_ceil(sizes.keys), 64, most);
  while (height > 64 && 2 * sizes.heads() * ceil_div(sizes.queries, height) <= device.processors)
    height /= 2;
  const bool has_few_warps = !is_hopper(device) && width <= 128 && dt != f32;
  if (!is_cpu(device)) {
    // Registers hold the scores beside the sums.
    if (width > 128 || dt == f32 || has_few_warps) step = 64;
    const auto fits = [&] { return tiles_fit(device, dt, {height, step}, depth, width); };
    while (step > 32 && !fits()) step /= 2;
    if (!fits()) height = 64;
  }
  const std::size_t gpu_group = has_few_warps ? 128 : 2 * height;
  return {{"tile_queries", height},
          {"tile_keys", step},
          {"group", is_cpu(device) ? simd_size : gpu_group}};
}

Choice attention_choices(const DeviceInfo& device, DType dt, const AttentionSizes& sizes,
                         bool causal, std::size_t depth, std::size_t width) {
  Tuning tuning(attention_tiles::kernel_ir_for(dt), {sizes.heads(), sizes.queries, sizes.keys});
  if (is_cpu(device)) {
    tuning.vary("tile_queries", {64, 128, 256, 512})
        .vary("tile_keys", {64, 128, 256, 512})
        .vary_group({simd_size});
  } else {
    tuning.vary("tile_queries", {64, 128, 256})
        .vary("tile_keys", {32, 64, 96, 112, 128, 144, 160, 176, 192})
        .vary_group({128, 256, 512})
        .where([=](const Constants& c) {
          const auto sums = c["tile_queries"] * (c["tile_keys"] + width) / c["group"];
          return c["group"] <= 2 * c["tile_queries"] && sums <= (c["group"] < 512 ? 192U : 96U) &&
                 tiles_fit(device, dt, {c["tile_queries"], c["tile_keys"]}, depth, width);
        });
  }
  const std::string variant = std::string(causal ? "causal" : "full") + ", heads of " +
                              std::to_string(depth) + " and " + std::to_string(width);
  return tuned(
      tuning.defaults(default_tiles(device, dt, sizes, depth, width)).variant(variant).reach(2),
      device);
}

Plan attention_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const Shape& q,
                    const Shape& k, const Shape& v, bool causal, float scale) {
  AttentionCall call = open_attention(layouts, dt, q, k, v, scale, false);
  if (call.results() == 0) return call.plan;
  const AttentionSizes& sizes = call.sizes;
  const std::size_t depth = head_tile(device, dt, sizes.size);
  const std::size_t width = head_tile(device, dt, sizes.value_size);
  const Choice choices = attention_choices(device, dt, sizes, causal, depth, width);
  const Constants constants{{"tile_queries", choices["tile_queries"]},
                            {"tile_keys", choices["tile_keys"]},
                            {"tile_size", depth},
                            {"tile_value_size", width},
                            {"in_pieces", sizes.size > depth},
                            {"causal", causal}};
  bool is_packed = true;
  std::vector<Plan::Binding> strides{q[-3]};
  for (const char* name : {"q", "k", "v", "out"}) {
    const HeadStrides own = take_heads(call.plan, name);
    is_packed = is_packed && own.is_packed;
    strides.insert(strides.end(), {own.sequence, own.head, own.row});
  }
  const Kernel kernel =
      is_packed ? attention_tiles::kernel_ir_for(dt) : strided_attention::kernel_ir_for(dt);
  in_parts(sizes.heads(), [&](std::size_t first_head, std::size_t heads) {
    const Dim3 groups(ceil_div(sizes.queries, choices["tile_queries"]), heads,
                      ceil_div(sizes.value_size, width));
    std::vector<Plan::Binding> arguments{"q",           "k",        "v",        "out",
                                         sizes.queries, sizes.keys, sizes.size, sizes.value_size,
                                         sizes.sharing, first_head, call.factor};
    if (!is_packed) arguments.insert(arguments.end(), strides.begin(), strides.end());
    call.plan.add({kernel, Grid::groups(groups, choices["group"]), arguments, constants});
  });
  return call.plan;
}

}  // namespace

void kernels::attention(const Queue& queue, const TensorView& q, const TensorView& k,
                        const TensorView& v, const TensorView& out,
                        const AttentionOptions& options) {
  run_strided(queue, "attention", {{"q", q}, {"k", k}, {"v", v}, {"out", out}}, attention_plan,
              q.dtype(), q.shape(), k.shape(), v.shape(), options.causal,
              scale_or_default(options.scale, q.shape()));
}

#ifndef IRON_KERNELS_LIBRARY

#include "attention_oracle.h"
#include "oracles.h"

static TestSetup sequence_test(const AttentionSizes& sizes, DType dt, bool causal,
                               const AttentionInputs& inputs, const Layouts& layouts = {}) {
  const Shape q(sizes.heads(), sizes.queries, sizes.size);
  const Shape k(sizes.key_heads, sizes.keys, sizes.size);
  const float scale = scale_or_default({}, q);
  const auto seen = [&](std::size_t /*key_head*/, std::size_t query) {
    const std::size_t later_queries = sizes.queries - 1 - query;
    return sizes.keys - (causal ? std::min(later_queries, sizes.keys) : 0);
  };
  return attention_test(attention_plan(device_with(1), layouts, dt, q, k,
                                       k.with(-1, sizes.value_size), causal, scale),
                        inputs.buffers(dt), sizes, scale, seen);
}

static TestSetup full_test(const AttentionSizes& sizes, DType dt) {
  return sequence_test(sizes, dt, false, AttentionInputs(sizes));
}

static TestSetup causal_test(const AttentionSizes& sizes, DType dt) {
  return sequence_test(sizes, dt, true, AttentionInputs(sizes));
}

// The sizes are: heads of keys, heads that share each, queries, keys, size, size of a value.
IRON_TEST("attention/full", f32, f16, bf16) { return full_test({2, 2, 136, 264, 32, 32}, dt); }
IRON_TEST("attention/full/primes", f32, f16, bf16) {
  return full_test({2, 1, 131, 139, 29, 23}, dt);
}
IRON_TEST("attention/full/one", bf16) { return full_test({1, 1, 1, 1, 1, 1}, dt); }
IRON_TEST("attention/full/no keys", bf16) { return full_test({1, 2, 3, 0, 8, 8}, dt); }
IRON_TEST("attention/full/wide heads", bf16) { return full_test({1, 2, 17, 65, 264, 257}, dt); }
IRON_TEST("attention/causal", f32, f16, bf16) { return causal_test({2, 1, 257, 257, 32, 32}, dt); }
IRON_TEST("attention/causal/more keys", f32) { return causal_test({1, 3, 131, 293, 29, 31}, dt); }
IRON_TEST("attention/causal/fewer keys", f32) { return causal_test({2, 1, 401, 131, 8, 8}, dt); }
IRON_TEST("attention/full/heads of 128", f16, bf16) {
  return full_test({1, 1, 131, 401, 128, 128}, dt);
}
IRON_TEST("attention/causal/heads of 128", f16, bf16) {
  return causal_test({1, 1, 257, 257, 128, 128}, dt);
}

IRON_TEST("attention/causal/tokens first", bf16) {
  const AttentionSizes sizes{2, 2, 131, 257, 128, 128};
  const Layout q{{4, 131, 128}, {128, 1024, 1}};
  const Layout k{{2, 257, 128}, {128, 256, 1}};
  return sequence_test(sizes, dt, true, AttentionInputs(sizes),
                       {{{"q", q}, {"k", k}, {"v", k}, {"out", q}}});
}

IRON_TEST("attention/causal/extremes", f32, bf16) {
  constexpr std::size_t n = 137;
  constexpr std::size_t size = 8;
  const AttentionSizes sizes{4, 1, n, n, size, size};
  AttentionInputs inputs(sizes);
  // Head 0: earlier queries are untouched by a key of infinity, and by one of NaN.
  inputs.k[70 * size] = infinity;
  inputs.k[100 * size] = NAN;
  // Head 1: all scores are -infinity for the first 130 queries, and for whole tiles of the others.
  for (std::size_t i = 0; i < n; ++i) {
    inputs.q[(n + i) * size] = 1;
    if (i < 130) inputs.k[(n + i) * size] = -infinity;
  }
  // Head 2: one query is NaN, and one has scores whose exponentials f32 cannot hold.
  inputs.q[((2 * n) + 5) * size] = NAN;
  inputs.q[((2 * n) + 99) * size] = 300;
  // Head 3: a value of NaN lies just past head 2's, within reach of its last tile.
  inputs.v[3 * n * size] = NAN;
  return sequence_test(sizes, dt, true, inputs);
}

static BenchSetup attention_bench(DType dt, bool causal) {
  // No value passes 1, so each tiling's result is off by no more than its rounded weights are.
  const double half_rounding = dt == f16 ? 0x1p-11 : 0x1p-8;
  const double weight_error = dt == f32 ? 64 * f32_rounding : half_rounding;
  const Shape shape = current_device().is_gpu ? Shape(4, 32, 4096, 128) : Shape(1, 4, 1024, 128);
  return bench_of(attention_plan(current_device(), {}, dt, shape, shape, shape, causal,
                                 scale_or_default({}, shape)))
      .flops((causal ? 2 : 4) * shape.volume() * shape[-2])
      .tolerance(0, 2 * weight_error);
}

IRON_BENCH("attention/full", f32, f16, bf16) { return attention_bench(dt, false); }
IRON_BENCH("attention/causal", f32, f16, bf16) { return attention_bench(dt, true); }

#endif
