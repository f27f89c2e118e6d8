// Attention over whole sequences, one tile of scores at a time.
#include <bit>

#include "attention/attend.h"
#include "attention/call.h"
#include "plan/run.h"
#include "plan/tuned.h"
#include "segments.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

namespace {

struct ScoreRules {
  std::optional<Value<u32>> window;
  std::optional<Value<f32>> cap_factor;
  std::optional<Tile<f32>> sink;
};

// Attends from the `height` queries at `row` to `step` keys at a time, for the values at `column`.
template <DType T>
SoftmaxMean attend(const Queries<T>& own, const KeySource<T>& source, const Value<u32>& row,
                   const Value<u32>& column, const Value<u32>& queries, const Value<u32>& keys,
                   const Value<f32>& factor, unsigned height, unsigned step, unsigned width,
                   bool is_causal, const ScoreRules& rules = {}) {
  const auto keys_before = [&](const auto& query) {
    return iron::max(query + keys, queries) - queries;
  };
  const auto window_start = [&](const auto& query) {
    return iron::max(keys_before(query + 1), *rules.window) - *rules.window;
  };
  const Value<u32> seen_by_all = is_causal ? keys_before(row + 1) : Value<u32>(keys);
  const Value<u32> end = is_causal ? min(keys_before(row + height), keys) : Value<u32>(keys);
  SoftmaxMean result({height, width}, factor);
  if (rules.sink) result.start_with(*rules.sink);
  for (const auto i :
       rules.window ? range(window_start(row) / step * step, end, step) : range(0, end, step)) {
    const KeyStep<T> tokens = source(i, step);
    auto scores = own.scores(tokens.keys, step);
    if (rules.cap_factor) scores = soft_capped(scores, *rules.cap_factor);
    IRON_IF(i + step > seen_by_all) {
      const auto key = i + column_indices(step);
      scores = select(is_causal ? key < keys_before(row + 1 + row_indices(height)) : key < keys,
                      scores, -infinity);
    }
    if (rules.window) {
      IRON_IF(i < window_start(row + height)) {
        scores = select(i + column_indices(step) >= window_start(row + row_indices(height)), scores,
                        -infinity);
      }
    }
    result.add(scores, tokens.values, column);
  }
  return result;
}

}  // namespace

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

  const SoftmaxMean result = attend(own, keys_in(key_view, value_view), row, column, queries, keys,
                                    factor, height, step, width, causal.value_or(false));
  const View out_view(out[head * queries * value_size], queries, value_size);
  store(out_view(row, column), cast<T>(result.mean()));
}

// The same with any strides and options. A sequence has `heads` heads. If sequences are ragged,
// `segment_tiles` says which one a tile of queries is in.
IRON_KERNEL(attention_variants, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<T> out,
            Scalar<u32> queries, Scalar<u32> keys, Scalar<u32> size, Scalar<u32> value_size,
            Scalar<u32> sharing, Scalar<u32> first_head, Scalar<f32> factor, Tensor<f32> sinks,
            Tensor<f32> log_totals, Tensor<u32> segment_tiles, Tensor<u32> page_table,
            Tensor<u32> lengths, Scalar<u32> heads, Scalar<u32> window, Scalar<f32> cap_factor,
            Scalar<u32> sequences, Scalar<u32> table_width, Scalar<u32> pages, Scalar<u32> longest,
            Scalar<u32> q_sequence, Scalar<u32> q_head, Scalar<u32> q_row, Scalar<u32> k_sequence,
            Scalar<u32> k_head, Scalar<u32> k_row, Scalar<u32> v_sequence, Scalar<u32> v_head,
            Scalar<u32> v_row, Scalar<u32> out_sequence, Scalar<u32> out_head, Scalar<u32> out_row,
            Constant<u32> tile_queries, Constant<u32> tile_keys, Constant<u32> tile_size,
            Constant<u32> tile_value_size, Constant<u32> page_size, Constant<boolean> longest_first,
            Constant<u64> attention_variant) {
  fast_math();
  const auto variant = AttentionVariant::from(attention_variant);
  const unsigned height = tile_queries.value_or(64);
  const auto column = group_id<2>() * tile_value_size.value_or(32);
  const auto turn = (group_id<1>() * group_count<0>()) + group_id<0>();
  const bool is_reordered = longest_first.value_or(false);
  const auto tile = is_reordered ? group_count<0>() - 1 - (turn / group_count<1>()) : group_id<0>();
  const auto any_head = first_head + (is_reordered ? turn % group_count<1>() : group_id<1>());
  const auto sequence = any_head / heads;
  const auto head = any_head % heads;
  SegmentTile own = variant.is_ragged ? SegmentTile::from(segment_tiles, tile)
                                      : SegmentTile::in_whole(queries, tile * height, keys);
  ScoreRules rules;
  if (variant.has_window) rules.window.emplace(window);
  if (variant.has_cap) rules.cap_factor.emplace(cap_factor);
  if (variant.has_sinks) rules.sink.emplace(TileShape(1, 1), load(sinks[head]));

  const Heads<T> all_keys{k, k_sequence, k_head, k_row};
  const Heads<T> all_values{v, v_sequence, v_head, v_row};
  const auto source = [&] {
    if (page_size.value_or(0) == 0) {
      return keys_in(
          all_keys.view(sequence, head / sharing, own.other_start, own.other_length, size),
          all_values.view(sequence, head / sharing, own.other_start, own.other_length, value_size));
    }
    own.other_length =
        keys_held(load(lengths[own.segment], own.segment < sequences), longest, keys);
    // Pages that have left the window may have been freed.
    const auto unseen = iron::max(own.other_length + 1, own.length + window) - own.length - window;
    const PageList list{page_table,
                        own.segment * table_width,
                        pages,
                        page_size.value_or(0),
                        variant.has_window ? min(unseen, own.other_length) : Value<u32>(),
                        own.other_length};
    return keys_in(list, head / sharing, all_keys, size, all_values, value_size);
  }();
  const auto own_rows = [&](const Heads<T>& tensor, const Value<u32>& columns) {
    return tensor.view(sequence, head, own.start, own.length, columns);
  };
  const Queries held(own_rows({q, q_sequence, q_head, q_row}, size), own.row, size,
                     {height, tile_size.value_or(32)}, variant.in_pieces);

  const SoftmaxMean result =
      attend(held, source, own.row, column, own.length, own.other_length, factor, height,
             tile_keys.value_or(32), tile_value_size.value_or(32), variant.causal, rules);
  store(own_rows({out, out_sequence, out_head, out_row}, value_size)(own.row, column),
        cast<T>(result.mean()));
  if (!variant.has_totals) return;
  const View totals = variant.is_ragged
                          ? View(log_totals[(own.start * heads) + head], own.length, 1, heads)
                          : View(log_totals[((sequence * heads) + head) * queries], queries, 1);
  // Only the first piece of a value has its column inside the view.
  store(totals(own.row, column), result.log2_total() * std::numbers::ln2_v<float>);
}

namespace {

// With narrow heads the exponentials take as long as the products. A third warpgroup hides more of
// them, as do three small groups on a multiprocessor, which also share out little work more evenly.
std::size_t narrow_head_rows(const DeviceInfo& device, const AttentionSizes& sizes, bool causal) {
  const auto padded = [&](std::size_t height) { return ceil_div(sizes.queries, height) * height; };
  if (sizes.heads() * sizes.queries <= std::size_t{device.processors} * 3 * 128 ||
      8 * padded(64) < 7 * padded(128))
    return 64;
  // A taller tile wastes more of its products on the diagonal.
  if (causal) return sizes.queries >= 4096 ? 192 : 128;
  // All tiles take as long, so the last wave counts whole.
  const auto rows_in_turn = [&](std::size_t height) {
    return ceil_div(sizes.heads() * padded(height) / height, device.processors) * height;
  };
  return 100 * rows_in_turn(192) <= 110 * rows_in_turn(128) ? 192 : 128;
}

// `depth` and `width` are the columns of a tile of keys, and of one of values.
Constants default_tiles(const DeviceInfo& device, DType dt, const AttentionSizes& sizes,
                        bool causal, std::size_t depth, std::size_t width) {
  const std::size_t most = is_cpu(device) ? 256 : 128;
  std::size_t height = std::clamp<std::size_t>(std::bit_ceil(sizes.queries), 64, most);
  std::size_t step = std::clamp<std::size_t>(std::bit_ceil(sizes.keys), 64, most);
  while (height > 64 && 2 * sizes.heads() * ceil_div(sizes.queries, height) <= device.processors)
    height /= 2;
  if (is_hopper(device) && dt != f32 && std::max(depth, width) <= 64)
    height = narrow_head_rows(device, sizes, causal);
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
  return tuned(tuning.defaults(default_tiles(device, dt, sizes, causal, depth, width))
                   .variant(variant)
                   .reach(2),
               device);
}

// Returns the tiles of queries, after listing them if the sequences are ragged.
std::size_t count_query_tiles(AttentionCall& call, std::size_t height) {
  const AttentionRequest& request = call.request;
  if (!request.variant.is_ragged) return ceil_div(call.sizes.queries, height);
  return list_segment_tiles(call.plan,
                            {"query_starts", request.starts - 1, call.sizes.queries, true,
                             request.is_paged ? nullptr : "key_starts", call.sizes.keys},
                            height);
}

bool is_plain(AttentionCall& call) {
  const AttentionVariant plain{.causal = call.request.variant.causal};
  return call.request.variant.bits() == plain.bits() &&
         std::ranges::all_of(std::array{"q", "k", "v", "out"}, [&](const char* name) {
           return call.plan.stored_layout(name).is_packed();
         });
}

}  // namespace

Plan kernels::attention_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                             const AttentionRequest& request) {
  AttentionCall call(layouts, dt, request);
  Plan& plan = call.plan;
  const AttentionSizes& sizes = call.sizes;
  AttentionVariant variant = request.variant;
  plan.output("out", call.out(), dt);
  if (variant.has_totals) plan.output("log_totals", request.q.without(-1), f32);
  if (sizes.heads() * sizes.queries == 0 || (sizes.value_size == 0 && !variant.has_totals))
    return plan;

  const std::size_t depth = head_tile(device, dt, sizes.size);
  const std::size_t width = head_tile(device, dt, sizes.value_size);
  const Choice choices = attention_choices(device, dt, sizes, variant.causal, depth, width);
  variant.in_pieces = sizes.size > depth;
  Constants constants{{"tile_queries", choices["tile_queries"]},
                      {"tile_keys", choices["tile_keys"]},
                      {"tile_size", depth},
                      {"tile_value_size", width}};
  const std::size_t tiles = count_query_tiles(call, choices["tile_queries"]);
  std::vector<Plan::Binding> more;
  // That order evens out the load, but has every head at work at once. So their keys must stay in
  // L2, or several groups must read each head's together.
  const std::size_t key_bytes =
      sizes.key_heads * sizes.keys * (sizes.size + sizes.value_size) * size_of(dt);
  const bool longest_first = variant.causal && is_hopper(device) &&
                             sizes.key_heads <= (key_bytes <= 32U << 20 ? 96U : 32U) && tiles > 1 &&
                             tiles * sizes.heads() > device.processors;
  if (is_plain(call) && !longest_first) {
    constants.set("in_pieces", variant.in_pieces);
    constants.set("causal", variant.causal);
  } else {
    constants.set("longest_first", longest_first);
    constants.set("page_size", call.page_size());
    constants.set("attention_variant", variant.bits());
    for (const char* name : {"sinks", "log_totals", "segment_tiles", "page_table", "lengths"})
      more.push_back(plan.if_declared(name));
    more.insert(more.end(),
                {call.heads_in_sequence(), call.window(), call.cap_factor(),
                 std::max<std::size_t>(request.starts, 1) - 1,
                 request.is_paged ? request.page_table[1] : 0, request.k[0], call.longest()});
    call.bind_strides(more, {"q", "k", "v", "out"});
  }
  in_parts(sizes.heads(), [&](std::size_t first_head, std::size_t heads) {
    const Dim3 groups(tiles, heads, std::max<std::size_t>(ceil_div(sizes.value_size, width), 1));
    std::vector<Plan::Binding> arguments{"q",           "k",        "v",          "out",
                                         sizes.queries, sizes.keys, sizes.size,   sizes.value_size,
                                         sizes.sharing, first_head, call.factor()};
    arguments.insert(arguments.end(), more.begin(), more.end());
    plan.add(
        {more.empty() ? attention_tiles::kernel_ir_for(dt) : attention_variants::kernel_ir_for(dt),
         Grid::groups(groups, choices["group"]), arguments, constants});
  });
  return plan;
}

void kernels::attention(const Queue& queue, const TensorView& q, const TensorView& k,
                        const TensorView& v, const TensorView& out,
                        const AttentionOptions& options) {
  run_strided(queue, "attention",
              {{"q", q},
               {"k", k},
               {"v", v},
               {"sinks", options.scores.sinks},
               {"out", out},
               {"log_totals", options.log_totals}},
              attention_plan, q.dtype(),
              AttentionRequest::of(q.shape(), k.shape(), v.shape(), options));
}

void kernels::varlen_attention(const Queue& queue, const TensorView& q, const TensorView& k,
                               const TensorView& v, const SequenceStarts& starts,
                               const TensorView& out, const AttentionOptions& options) {
  auto request = AttentionRequest::of(q.shape(), k.shape(), v.shape(), options);
  request.set_starts(starts.queries);
  run_strided(queue, "varlen_attention",
              {{"q", q},
               {"k", k},
               {"v", v},
               {"sinks", options.scores.sinks},
               {"query_starts", starts.queries},
               {"key_starts", starts.keys},
               {"out", out},
               {"log_totals", options.log_totals}},
              attention_plan, q.dtype(), request);
}

#ifndef IRON_KERNELS_LIBRARY

#include "attention/oracle.h"
#include "oracles.h"

static TestSetup sequence_test(const AttentionSizes& sizes, DType dt, bool causal,
                               const AttentionInputs& inputs, const Layouts& layouts = {}) {
  const Shape q(sizes.heads(), sizes.queries, sizes.size);
  const Shape k(sizes.key_heads, sizes.keys, sizes.size);
  const auto request = AttentionRequest::of(q, k, k.with(-1, sizes.value_size), {causal});
  const auto seen = [&](std::size_t /*key_head*/, std::size_t query) {
    const std::size_t later_queries = sizes.queries - 1 - query;
    return sizes.keys - (causal ? std::min(later_queries, sizes.keys) : 0);
  };
  return attention_test(attention_plan(device_with(1), layouts, dt, request), inputs.buffers(dt),
                        sizes, request.scale, seen);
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
  return bench_of(attention_plan(current_device(), {}, dt,
                                 AttentionRequest::of(shape, shape, shape, {causal})))
      .flops((causal ? 2 : 4) * shape.volume() * shape[-2])
      .tolerance(0, 2 * weight_error);
}

IRON_BENCH("attention/full", f32, f16, bf16) { return attention_bench(dt, false); }
IRON_BENCH("attention/causal", f32, f16, bf16) { return attention_bench(dt, true); }

#endif
