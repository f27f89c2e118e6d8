// The gradients of attention, from scores that are computed again a tile at a time.
#include <numeric>

#include "attention/attend.h"
#include "attention/call.h"
#include "plan/run.h"
#include "segments.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

namespace {

constexpr TileShape row_tile(32, 64);

// A group of the first or the last kernel has some queries of one head.
struct QueryTile {
  QueryTile(const Value<u32>& count, const Value<u32>& heads)
      : queries(count),
        number(group_id() / ((count + (row_tile.rows - 1)) / row_tile.rows)),
        row(group_id() % ((count + (row_tile.rows - 1)) / row_tile.rows) * row_tile.rows),
        sequence(number / heads),
        head(number % heads) {}

  template <DType T>
  View<T> of(const Heads<T>& tensor, const Value<u32>& columns) const {
    return tensor.view(sequence, head, 0, queries, columns);
  }
  View<f32> of_scratch(const Array<f32>& scratch, const Value<u32>& columns) const {
    return {scratch[number * queries * columns], queries, columns};
  }

  Value<u32> queries;
  Value<u32> number;
  Value<u32> row;
  Value<u32> sequence;
  Value<u32> head;
};

}  // namespace

// Writes each query's `delta`, which is its sum of `out * d_out`, and clears its gradient. A query
// with no weight gets an infinite total, so that its weights are zeros again.
IRON_KERNEL(prepare_gradients, Tensor<T> out, Tensor<T> d_out, Tensor<f32> log_totals,
            Tensor<f32> powers, Tensor<f32> deltas, Tensor<f32> sums, Scalar<u32> queries,
            Scalar<u32> heads, Scalar<u32> size, Scalar<u32> value_size, Scalar<u32> total_head,
            Scalar<u32> total_row, Scalar<u32> out_sequence, Scalar<u32> out_head,
            Scalar<u32> out_row, Scalar<u32> d_sequence, Scalar<u32> d_head, Scalar<u32> d_row) {
  const QueryTile own(queries, heads);
  const auto part = [&](const Heads<T>& tensor, const Value<u32>& column) {
    return cast<f32>(load(own.of(tensor, value_size)(own.row, column), row_tile));
  };
  const View totals(log_totals[own.number * total_head], queries, 1, total_row);
  const auto power = load(totals(own.row, 0), {row_tile.rows, 1}) * std::numbers::log2e_v<float>;
  Tile<f32> products(row_tile);
  for (const auto column : range(0, value_size, row_tile.columns))
    products += part({out, out_sequence, out_head, out_row}, column) *
                part({d_out, d_sequence, d_head, d_row}, column);
  store(own.of_scratch(deltas, 1)(own.row, 0), row_sum(products));
  store(own.of_scratch(powers, 1)(own.row, 0), select(power == -infinity, infinity, power));
  for (const auto column : range(0, size, row_tile.columns))
    store(own.of_scratch(sums, size)(own.row, column), Tile<f32>(row_tile));
}

// The grid is tiles of keys, by their heads, by pieces of a head that is wider than one tile. A
// group keeps its keys' gradients in registers, and adds its part of each query's to `sums`.
IRON_KERNEL(attention_gradients, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<T> d_out,
            Tensor<f32> powers, Tensor<f32> deltas, Tensor<u32> segment_tiles, Tensor<f32> sums,
            Tensor<T> d_k, Tensor<T> d_v, Scalar<u32> first_tile, Scalar<u32> first_head,
            Scalar<u32> queries, Scalar<u32> keys, Scalar<u32> size, Scalar<u32> value_size,
            Scalar<u32> sharing, Scalar<u32> key_heads, Scalar<f32> scale, Scalar<f32> factor,
            Scalar<f32> cap_factor, Scalar<u32> window, Scalar<u32> q_sequence, Scalar<u32> q_head,
            Scalar<u32> q_row, Scalar<u32> k_sequence, Scalar<u32> k_head, Scalar<u32> k_row,
            Scalar<u32> v_sequence, Scalar<u32> v_head, Scalar<u32> v_row, Scalar<u32> d_sequence,
            Scalar<u32> d_head, Scalar<u32> d_row, Scalar<u32> dk_sequence, Scalar<u32> dk_head,
            Scalar<u32> dk_row, Scalar<u32> dv_sequence, Scalar<u32> dv_head, Scalar<u32> dv_row,
            Constant<u32> tile_queries, Constant<u32> tile_keys, Constant<u32> tile_size,
            Constant<u32> tile_value_size, Constant<u64> attention_variant) {
  fast_math();
  const auto variant = AttentionVariant::from(attention_variant);
  const unsigned step = tile_queries.value_or(32);
  const unsigned height = tile_keys.value_or(64);
  const TileShape of_keys(height, tile_size.value_or(32));
  const TileShape of_values(height, tile_value_size.value_or(32));
  const auto tile = first_tile + group_id<0>();
  const auto own = variant.is_ragged ? SegmentTile::from(segment_tiles, tile)
                                     : SegmentTile::in_whole(keys, tile * height, queries);
  const auto sequence = (first_head + group_id<1>()) / key_heads;
  const auto key_head = (first_head + group_id<1>()) % key_heads;
  const auto piece = variant.in_pieces ? group_id<2>() : Value<u32>();
  const auto own_rows = [&](const Heads<T>& tensor, const Value<u32>& columns) {
    return tensor.view(sequence, key_head, own.start, own.length, columns);
  };
  const View key_view = own_rows({k, k_sequence, k_head, k_row}, size);
  const View value_view = own_rows({v, v_sequence, v_head, v_row}, value_size);
  const auto own_keys = load(key_view(own.row, piece * of_keys.columns), of_keys);
  const auto own_values = load(value_view(own.row, piece * of_values.columns), of_values);

  // The query whose own key is the tile's first, which may be less than 0.
  const auto diagonal = cast<i32>(own.row + own.other_length - own.length);
  const auto reach = variant.has_window ? cast<i32>(window) : Value<i32>(1 << 30);
  const auto begin = variant.causal ? cast<u32>(max(diagonal, 0)) / step * step : Value<u32>();
  const auto end = variant.has_window
                       ? min(cast<u32>(max(diagonal + reach + static_cast<int>(height - 1), 0)),
                             own.other_length)
                       : own.other_length;
  const auto masked = [&](Tile<f32> weights, const Value<u32>& query) {
    const auto lead = cast<i32>(query) - diagonal;
    if (variant.causal) {
      IRON_IF((lead < static_cast<int>(height)) | (lead + static_cast<int>(step) > reach)) {
        const auto behind = cast<u32>(lead) + column_indices(step) - row_indices(height);
        weights = select(behind < cast<u32>(reach), weights, 0.0f);
      }
    } else {
      IRON_IF(own.row + height > own.length) {
        weights = select(own.row + row_indices(height) < own.length, weights, 0.0f);
      }
    }
    return weights;
  };

  Tile<f32> d_keys(of_keys);
  Tile<f32> d_values(of_values);
  for (const auto head : range(key_head * sharing, (key_head + 1) * sharing)) {
    const auto other_rows = [&](const Heads<T>& tensor, const Value<u32>& columns) {
      return tensor.view(sequence, head, own.other_start, own.other_length, columns);
    };
    const View query_view = other_rows({q, q_sequence, q_head, q_row}, size);
    const View gradient_view = other_rows({d_out, d_sequence, d_head, d_row}, value_size);
    const auto first = (((sequence * key_heads * sharing) + head) * queries) + own.other_start;
    for (const auto query : range(begin, end, step)) {
      const auto by_query = [&](const Tensor<f32>& tensor) {
        return load(View(tensor[first], 1, own.other_length)(0, query), {1, step});
      };
      const auto products = [&](const View<T>& whole, const Tile<T>& held, const View<T>& others,
                                const Tile<T>& loaded, const Value<u32>& columns) {
        if (!variant.in_pieces) return dot(held, transpose(loaded));
        return Queries(whole, own.row, columns, held.shape(), true)
            .scores(rows_in(others, query, step), step);
      };
      const auto own_queries =
          load(query_view(query, piece * of_keys.columns), {step, of_keys.columns});
      const auto gradients =
          load(gradient_view(query, piece * of_values.columns), {step, of_values.columns});
      auto scores = products(key_view, own_keys, query_view, own_queries, size);
      const auto d_weights = products(value_view, own_values, gradient_view, gradients, value_size);
      if (variant.has_cap) scores = soft_capped(scores, cap_factor);
      const auto weights = masked(exp2(fma(scores, factor, -by_query(powers))), query);
      d_values += dot(cast<T>(weights), gradients);
      auto slopes = weights * (d_weights - by_query(deltas));
      if (variant.has_cap) slopes *= 1.0f - (scores * scores);
      const auto d_scores = cast<T>(slopes);
      d_keys += dot(d_scores, own_queries);
      atomic_add(View(sums[first * size], own.other_length, size)(query, piece * of_keys.columns),
                 dot(transpose(d_scores), own_keys));
    }
  }
  store(own_rows({d_k, dk_sequence, dk_head, dk_row}, size)(own.row, piece * of_keys.columns),
        cast<T>(d_keys * scale));
  store(
      own_rows({d_v, dv_sequence, dv_head, dv_row}, value_size)(own.row, piece * of_values.columns),
      cast<T>(d_values));
}

IRON_KERNEL(round_query_gradients, Tensor<f32> sums, Tensor<T> d_q, Scalar<u32> queries,
            Scalar<u32> heads, Scalar<u32> size, Scalar<f32> scale, Scalar<u32> dq_sequence,
            Scalar<u32> dq_head, Scalar<u32> dq_row) {
  const QueryTile own(queries, heads);
  const View results = own.of<T>({d_q, dq_sequence, dq_head, dq_row}, size);
  for (const auto column : range(0, size, row_tile.columns))
    store(results(own.row, column),
          cast<T>(load(own.of_scratch(sums, size)(own.row, column), row_tile) * scale));
}

namespace {

Constants backward_choices(const DeviceInfo& device, DType dt, const AttentionSizes& sizes) {
  const bool is_large = is_cpu(device) || (is_hopper(device) && dt != f32);
  const std::size_t widest = is_large || device.shared_bytes / size_of(dt) >= 49152 ? 128 : 64;
  const std::size_t pieces =
      ceil_div(std::max({sizes.size, sizes.value_size, std::size_t{1}}), widest);
  const auto piece_of = [&](std::size_t size) {
    return ceil_div(std::max<std::size_t>(size, 1), pieces * 32) * 32;
  };
  const bool is_narrow = std::max(sizes.size, sizes.value_size) <= 64;
  const std::size_t step = is_narrow ? 128 : 64;
  const std::size_t small_height = dt == f32 ? 32 : 64;
  return {{"tile_queries", is_large ? step : 32},
          {"tile_keys", is_large ? 128 : small_height},
          {"tile_size", piece_of(sizes.size)},
          {"tile_value_size", piece_of(sizes.value_size)},
          {"pieces", pieces},
          {"group", tile_group(device, is_large ? 256 : 128)}};
}

void add_key_tiles(AttentionCall& call, const DeviceInfo& device, bool deterministic) {
  const AttentionSizes& sizes = call.sizes;
  const Constants choices = backward_choices(device, call.dtype, sizes);
  AttentionVariant variant = call.request.variant;
  variant.in_pieces = choices["pieces"] > 1;
  Constants constants{{"attention_variant", variant.bits()}};
  for (const char* name : {"tile_queries", "tile_keys", "tile_size", "tile_value_size"})
    constants.set(name, choices[name]);
  const Segments segments{"key_starts", call.request.starts - 1, sizes.keys,
                          true,         "query_starts",          sizes.queries};
  const std::size_t tiles = variant.is_ragged
                                ? list_segment_tiles(call.plan, segments, choices["tile_keys"])
                                : ceil_div(sizes.keys, choices["tile_keys"]);
  // With one tile of each head in a launch, a query's parts are added in their order.
  const std::size_t together = deterministic ? 1 : tiles;
  for (std::size_t first_tile = 0; first_tile < tiles; first_tile += together) {
    in_parts(sizes.key_heads, [&](std::size_t first_head, std::size_t heads) {
      std::vector<Plan::Binding> arguments;
      for (const char* name :
           {"q", "k", "v", "d_out", "powers", "deltas", "segment_tiles", "sums", "d_k", "d_v"})
        arguments.push_back(call.plan.if_declared(name));
      arguments.insert(
          arguments.end(),
          {first_tile, first_head, sizes.queries, sizes.keys, sizes.size, sizes.value_size,
           sizes.sharing, call.request.k[variant.is_ragged ? -2 : -3], call.request.scale,
           call.factor(), call.cap_factor(), call.window()});
      call.bind_strides(arguments, {"q", "k", "v", "d_out", "d_k", "d_v"});
      call.plan.add({attention_gradients::kernel_ir_for(call.dtype),
                     Grid::groups({together, heads, choices["pieces"]}, choices["group"]),
                     arguments, constants});
    });
  }
}

constexpr std::size_t longest_sequence = std::size_t{1} << 29;

Plan backward_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                   const AttentionRequest& request, bool deterministic) {
  AttentionCall call(layouts, dt, request);
  Plan& plan = call.plan;
  const AttentionSizes& sizes = call.sizes;
  if (std::max(sizes.queries, sizes.keys) > longest_sequence) refuse("the limit is 2^29 tokens");
  plan.input("out", call.out(), dt);
  plan.input("d_out", call.out(), dt);
  plan.input("log_totals", request.q.without(-1), f32);
  plan.output("d_q", request.q, dt);
  plan.output("d_k", request.k, dt);
  plan.output("d_v", request.v, dt);
  const std::size_t rows = sizes.heads() * sizes.queries;
  plan.scratch("powers", rows, f32);
  plan.scratch("deltas", rows, f32);
  plan.scratch("sums", rows * sizes.size, f32);

  const std::size_t heads = call.heads_in_sequence();
  const auto over_queries = [&](const Kernel& kernel, std::vector<Plan::Binding> arguments,
                                std::initializer_list<const char*> strided) {
    if (rows == 0) return;
    call.bind_strides(arguments, strided);
    const std::size_t groups = sizes.heads() * ceil_div(sizes.queries, row_tile.rows);
    plan.add({kernel, Grid::groups(groups, tile_group(device, 128)), arguments, {}});
  };
  const bool is_ragged = request.variant.is_ragged;
  over_queries(prepare_gradients::kernel_ir_for(dt),
               {"out", "d_out", "log_totals", "powers", "deltas", "sums", sizes.queries, heads,
                sizes.size, sizes.value_size, is_ragged ? 1 : sizes.queries, is_ragged ? heads : 1},
               {"out", "d_out"});
  if (sizes.key_heads * sizes.keys > 0) add_key_tiles(call, device, deterministic);
  over_queries(round_query_gradients::kernel_ir_for(dt),
               {"sums", "d_q", sizes.queries, heads, sizes.size, request.scale}, {"d_q"});
  return plan;
}

}  // namespace

void kernels::attention_backward(const Queue& queue, const TensorView& q, const TensorView& k,
                                 const TensorView& v, const std::optional<SequenceStarts>& starts,
                                 const TensorView& out, const TensorView& d_out,
                                 const AttentionGradients& gradients,
                                 const AttentionOptions& options, bool deterministic) {
  auto request = AttentionRequest::of(q.shape(), k.shape(), v.shape(), options);
  request.variant.has_sinks = false;  // They are in the totals.
  if (starts) request.set_starts(starts->queries);
  const auto query_starts = starts ? std::optional(starts->queries) : std::nullopt;
  const auto key_starts = starts ? std::optional(starts->keys) : std::nullopt;
  run_strided(queue, "attention_backward",
              {{"q", q},
               {"k", k},
               {"v", v},
               {"query_starts", query_starts},
               {"key_starts", key_starts},
               {"out", out},
               {"d_out", d_out},
               {"log_totals", options.log_totals},
               {"d_q", gradients.d_q},
               {"d_k", gradients.d_k},
               {"d_v", gradients.d_v}},
              backward_plan, q.dtype(), request, deterministic);
}

#ifndef IRON_KERNELS_LIBRARY

#include "attention/oracle.h"

// Two heads share their keys, and see them causally. The forward pass's results are the oracle's.
IRON_TEST("training/attention", f32, bf16) {
  constexpr std::size_t heads = 2;
  constexpr std::size_t n = 139;
  constexpr std::size_t size = 24;
  constexpr float scale = 0.5f;
  const AttentionSizes sizes{1, heads, n, n, size, size};
  std::vector inputs{TestBuffer::random("q", heads * n * size, dt),
                     TestBuffer::random("k", n * size, dt), TestBuffer::random("v", n * size, dt),
                     TestBuffer::random("d_out", heads * n * size, dt)};
  const std::vector<double> q = inputs[0].values();
  const std::vector<double> k = inputs[1].values();
  const std::vector<double> v = inputs[2].values();
  const std::vector<double> d_out = inputs[3].values();
  std::vector<double> out(q.size());
  std::vector<double> d_q(q.size());
  std::vector<double> d_k(k.size());
  std::vector<double> d_v(v.size());
  std::vector<double> log_totals;
  const auto dot_of = [](const auto& a, std::size_t row, const auto& b, std::size_t other) {
    return std::inner_product(&a[row * size], &a[row * size] + size, &b[other * size], 0.0);
  };
  const auto add_row = [](auto& to, std::size_t row, double factor, const auto& from,
                          std::size_t other) {
    for (std::size_t i = 0; i < size; ++i)
      to[(row * size) + i] += factor * from[(other * size) + i];
  };
  for (std::size_t row = 0; row < heads * n; ++row) {
    std::vector<double> weights((row % n) + 1);
    double total = 0;
    for (std::size_t key = 0; key < weights.size(); ++key)
      total += weights[key] = std::exp(scale * dot_of(q, row, k, key));
    log_totals.push_back(std::log(total));
    for (std::size_t key = 0; key < weights.size(); ++key)
      add_row(out, row, weights[key] /= total, v, key);
    for (std::size_t key = 0; key < weights.size(); ++key) {
      const double slope =
          scale * weights[key] * (dot_of(d_out, row, v, key) - dot_of(d_out, row, out, row));
      add_row(d_q, row, slope, k, key);
      add_row(d_k, key, slope, q, row);
      add_row(d_v, key, weights[key], d_out, row);
    }
  }
  inputs.push_back(TestBuffer::from_values("out", out, dt));
  inputs.push_back(TestBuffer::from_values("log_totals", log_totals, f32));
  const auto request = AttentionRequest::of({heads, n, size}, {1, n, size}, {1, n, size},
                                            {.causal = true, .scale = scale});
  // A key's weights add up to a few, where those of a query in the forward pass add up to 1.
  return test_of(backward_plan(current_device(), {}, dt, request, false), inputs,
                 {TestBuffer::from_values("d_q", d_q, dt), TestBuffer::from_values("d_k", d_k, dt),
                  TestBuffer::from_values("d_v", d_v, dt)})
      .tolerance(0, 2 * attention_error(sizes, dt, scale * size));
}

#endif
