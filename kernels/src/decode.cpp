// Attention from one new token of each sequence to a cache of keys and values.
#include <iron/kernels/attention.h>

#include <bit>
#include <ranges>

#include "attend.h"
#include "plan/run.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// A tile's rows are the heads that share their keys, so that each key is read once. The grid is
// those tiles, by splits of the keys, by pieces of a value that is wider than one tile. `view_of`
// gives one head of `k` or `v`.
template <DType T, class ViewOf>
static void decode(const ViewOf& view_of, const Tensor<T>& q, const Tensor<T>& k,
                   const Tensor<T>& v, const Tensor<u32>& lengths, const Tensor<T>& out,
                   const Tensor<f32>& means, const Tensor<f32>& peaks, const Tensor<f32>& totals,
                   const Scalar<u32>& capacity, const Scalar<u32>& size,
                   const Scalar<u32>& value_size, const Scalar<u32>& sharing,
                   const Scalar<u32>& key_heads_in_sequence, const Scalar<f32>& factor,
                   const Constant<u32>& tile_heads, const Constant<u32>& tile_keys,
                   const Constant<u32>& tile_size, const Constant<u32>& tile_value_size,
                   const Constant<boolean>& in_pieces, const Constant<boolean>& has_lengths,
                   const Constant<boolean>& is_split) {
  fast_math();
  const unsigned height = tile_heads.value_or(16);
  const unsigned step = tile_keys.value_or(32);
  const unsigned width = tile_value_size.value_or(32);
  const auto tiles_of_heads = (sharing + (height - 1)) / height;
  const auto key_head = group_id<0>() / tiles_of_heads;
  const auto row = group_id<0>() % tiles_of_heads * height;
  const auto split = group_id<1>();
  const auto splits = group_count<1>();
  const auto column = group_id<2>() * width;
  const auto first_head = key_head * sharing;
  const View<T> key_view = view_of(k, key_head, size);
  const View<T> value_view = view_of(v, key_head, value_size);
  const Queries own(View(q[first_head * size], sharing, size), row, size,
                    {height, tile_size.value_or(32)}, in_pieces.value_or(false));

  Value<u32> length = capacity;
  if (has_lengths.value_or(false))
    length = min(load(lengths[key_head / key_heads_in_sequence]), capacity);
  // The last tile ends at the last key, so that none reads what follows. The first overhangs the
  // view instead, where it gets zeros.
  const auto tiles = (length + (step - 1)) / step;
  SoftmaxMean result({height, width}, factor);
  for (const auto tile : range(tiles * split / splits, tiles * (split + 1) / splits)) {
    const auto first = length - ((tiles - tile) * step);
    auto scores = own.scores(key_view, first, step);
    IRON_IF(tile == 0) {
      scores = select(first + column_indices(step) < length, scores, -infinity);
    }
    result.add(scores, value_view(first, column));
  }

  if (!is_split.value_or(false)) {
    const View out_view(out[first_head * value_size], sharing, value_size);
    return store(out_view(row, column), cast<T>(result.mean()));
  }
  const auto first_part = (first_head * splits) + split;
  store(View(means[first_part * value_size], sharing, value_size, splits * value_size)(row, column),
        result.mean());
  // These are the same for each piece of a value. Only the first piece's lie inside the views.
  store(View(peaks[first_part], sharing, 1, splits)(row, column), result.peak());
  store(View(totals[first_part], sharing, 1, splits)(row, column), result.total());
}

IRON_KERNEL(decode_tiles, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<u32> lengths, Tensor<T> out,
            Tensor<f32> means, Tensor<f32> peaks, Tensor<f32> totals, Scalar<u32> capacity,
            Scalar<u32> size, Scalar<u32> value_size, Scalar<u32> sharing,
            Scalar<u32> key_heads_in_sequence, Scalar<f32> factor, Constant<u32> tile_heads,
            Constant<u32> tile_keys, Constant<u32> tile_size, Constant<u32> tile_value_size,
            Constant<boolean> in_pieces, Constant<boolean> has_lengths,
            Constant<boolean> is_split) {
  const auto view_of = [&](const Tensor<T>& cache, const Value<u32>& head,
                           const Value<u32>& columns) {
    return View(cache[head * capacity * columns], capacity, columns);
  };
  decode(view_of, q, k, v, lengths, out, means, peaks, totals, capacity, size, value_size, sharing,
         key_heads_in_sequence, factor, tile_heads, tile_keys, tile_size, tile_value_size,
         in_pieces, has_lengths, is_split);
}

// `k` and `v` have strides between their sequences, their heads and their rows.
IRON_KERNEL(strided_decode, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<u32> lengths,
            Tensor<T> out, Tensor<f32> means, Tensor<f32> peaks, Tensor<f32> totals,
            Scalar<u32> capacity, Scalar<u32> size, Scalar<u32> value_size, Scalar<u32> sharing,
            Scalar<u32> key_heads_in_sequence, Scalar<f32> factor, Scalar<u32> k_sequence,
            Scalar<u32> k_head, Scalar<u32> k_row, Scalar<u32> v_sequence, Scalar<u32> v_head,
            Scalar<u32> v_row, Constant<u32> tile_heads, Constant<u32> tile_keys,
            Constant<u32> tile_size, Constant<u32> tile_value_size, Constant<boolean> in_pieces,
            Constant<boolean> has_lengths, Constant<boolean> is_split) {
  const auto view_of = [&](const Tensor<T>& cache, const Value<u32>& head,
                           const Value<u32>& columns) {
    const bool is_keys = &cache == &k;
    const auto first = (head / key_heads_in_sequence * (is_keys ? k_sequence : v_sequence)) +
                       (head % key_heads_in_sequence * (is_keys ? k_head : v_head));
    return View(cache[first], capacity, columns, is_keys ? k_row : v_row);
  };
  decode(view_of, q, k, v, lengths, out, means, peaks, totals, capacity, size, value_size, sharing,
         key_heads_in_sequence, factor, tile_heads, tile_keys, tile_size, tile_value_size,
         in_pieces, has_lengths, is_split);
}

// Each thread weighs the splits' means of one element.
IRON_KERNEL(merge_splits, Tensor<f32> means, Tensor<f32> peaks, Tensor<f32> totals, Tensor<T> out,
            Scalar<u32> count, Scalar<u32> value_size, Scalar<u32> splits) {
  IRON_IF(program_id() < count) {
    const auto first = program_id() / value_size * splits;
    const auto column = program_id() % value_size;
    Value<f32> peak = -infinity;
    for (const auto split : range(0, splits)) peak = iron::max(peak, load(peaks[first + split]));
    Value<f32> sum;
    Value<f32> total;
    for (const auto split : range(0, splits)) {
      const auto part = first + split;
      const auto weight = load(totals[part]) * exp2(load(peaks[part]) - peak);
      sum = fma(weight, load(means[(part * value_size) + column]), sum);
      total += weight;
    }
    store(out[program_id()], cast<T>(select(total == 0.0f, 0.0f, sum / total)));
  }
}

namespace {

constexpr std::size_t most_splits = 32;

Constants decode_choices(const DeviceInfo& device, DType dt, const AttentionSizes& sizes) {
  const std::size_t depth = head_tile(device, dt, sizes.size);
  const std::size_t width = head_tile(device, dt, sizes.value_size);
  // Hopper's tensor cores take 64 rows. Even with most of them empty, they keep up with memory.
  const std::size_t least_rows = is_cpu(device) || dt == f32 ? 16 : 64;
  const std::size_t height = std::clamp<std::size_t>(std::bit_ceil(sizes.sharing), least_rows, 64);
  std::size_t step = is_cpu(device) ? 128 : 64;
  if (!is_cpu(device) && !tiles_fit(device, dt, {height, step}, depth, width)) step = 32;

  // The last round of groups takes a whole round. To start and merge a split is worth 128 keys.
  const std::size_t groups =
      sizes.key_heads * ceil_div(sizes.sharing, height) * ceil_div(sizes.value_size, width);
  const auto cost = [&](std::size_t splits) {
    return ceil_div(groups * splits, device.processors) * (ceil_div(sizes.keys, splits) + 128);
  };
  return {{"tile_heads", height},
          {"tile_keys", step},
          {"tile_size", depth},
          {"tile_value_size", width},
          {"splits", std::ranges::min(std::views::iota(std::size_t{1}, most_splits + 1), {}, cost)},
          {"group", is_cpu(device) ? simd_size : 128}};
}

Plan decode_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const Shape& q,
                 const Shape& k, const Shape& v, bool has_lengths, float scale) {
  AttentionCall call = open_attention(layouts, dt, q, k, v, scale, true);
  auto& [sizes, factor, plan] = call;
  if (has_lengths) plan.input("lengths", q.without(-1).without(-1), u32);
  if (call.results() == 0) return plan;

  const Constants choices = decode_choices(device, dt, sizes);
  const std::size_t splits = choices["splits"];
  const bool is_split = splits > 1;
  if (is_split) {
    plan.scratch("means", call.results() * splits, f32);
    plan.scratch("peaks", sizes.heads() * splits, f32);
    plan.scratch("totals", sizes.heads() * splits, f32);
  }
  const auto only_if = [](bool is_used, const char* name) {
    return is_used ? Plan::Binding(name) : Plan::Binding();
  };
  const Dim3 groups(sizes.key_heads * ceil_div(sizes.sharing, choices["tile_heads"]), splits,
                    ceil_div(sizes.value_size, choices["tile_value_size"]));
  std::vector<Plan::Binding> arguments{"q",
                                       "k",
                                       "v",
                                       only_if(has_lengths, "lengths"),
                                       only_if(!is_split, "out"),
                                       only_if(is_split, "means"),
                                       only_if(is_split, "peaks"),
                                       only_if(is_split, "totals"),
                                       sizes.keys,
                                       sizes.size,
                                       sizes.value_size,
                                       sizes.sharing,
                                       k[-3],
                                       factor};
  const HeadStrides keys = take_heads(plan, "k");
  const HeadStrides values = take_heads(plan, "v");
  const bool is_packed = keys.is_packed && values.is_packed;
  if (!is_packed) {
    arguments.insert(arguments.end(), {keys.sequence, keys.head, keys.row, values.sequence,
                                       values.head, values.row});
  }
  plan.add({is_packed ? decode_tiles::kernel_ir_for(dt) : strided_decode::kernel_ir_for(dt),
            Grid::groups(groups, choices["group"]),
            arguments,
            {{"tile_heads", choices["tile_heads"]},
             {"tile_keys", choices["tile_keys"]},
             {"tile_size", choices["tile_size"]},
             {"tile_value_size", choices["tile_value_size"]},
             {"in_pieces", sizes.size > choices["tile_size"]},
             {"has_lengths", has_lengths},
             {"is_split", is_split}}});
  if (is_split) {
    plan.launch(merge_splits::kernel_ir_for(dt), Grid::linear(call.results(), 128),
                {"means", "peaks", "totals", "out", call.results(), sizes.value_size, splits});
  }
  return plan;
}

}  // namespace

void kernels::decode_attention(const Queue& queue, const TensorView& q, const TensorView& k,
                               const TensorView& v, const std::optional<TensorView>& lengths,
                               const TensorView& out, std::optional<float> scale) {
  run_strided(queue, "decode_attention",
              {{"q", q}, {"k", k}, {"v", v}, {"lengths", lengths}, {"out", out}}, decode_plan,
              q.dtype(), q.shape(), k.shape(), v.shape(), lengths.has_value(),
              scale_or_default(scale, q.shape()));
}

#ifndef IRON_KERNELS_LIBRARY

#include "attention_oracle.h"

// With one processor the keys are never split.
constexpr unsigned whole = 1;
constexpr unsigned split = 64;

static TestSetup decode_test(const AttentionSizes& sizes, DType dt, unsigned processors,
                             const std::vector<double>& lengths, AttentionInputs inputs,
                             const Layouts& layouts = {}) {
  const std::size_t sequences = std::max<std::size_t>(lengths.size(), 1);
  const Shape q(sequences, sizes.heads() / sequences, sizes.size);
  const Shape k(sequences, sizes.key_heads / sequences, sizes.keys, sizes.size);
  const auto seen = [&](std::size_t key_head, std::size_t /*query*/) {
    if (lengths.empty()) return sizes.keys;
    return std::min(static_cast<std::size_t>(lengths[key_head / k[1]]), sizes.keys);
  };
  for (std::size_t key = 0; key < sizes.key_heads * sizes.keys; ++key) {
    if (key % sizes.keys < seen(key / sizes.keys, 0)) continue;
    inputs.k[key * sizes.size] = NAN;
    inputs.v[key * sizes.value_size] = NAN;
  }
  std::vector<TestBuffer> buffers = inputs.buffers(dt);
  if (!lengths.empty()) buffers.push_back(TestBuffer::from_values("lengths", lengths, u32));
  const float scale = scale_or_default({}, q);
  const Plan plan = decode_plan(device_with(processors), layouts, dt, q, k,
                                k.with(-1, sizes.value_size), !lengths.empty(), scale);
  return attention_test(plan, buffers, sizes, scale, seen);
}

static TestSetup decode_test(const AttentionSizes& sizes, DType dt, unsigned processors,
                             const std::vector<double>& lengths = {}) {
  return decode_test(sizes, dt, processors, lengths, AttentionInputs(sizes));
}

// The sizes are: heads of keys, heads that share each, 1, capacity, size, size of a value.
IRON_TEST("attention/decode", f32, f16, bf16) {
  return decode_test({4, 4, 1, 520, 32, 32}, dt, split, {520, 257});
}
IRON_TEST("attention/decode/lengths", f32) {
  return decode_test({6, 3, 1, 263, 29, 23}, dt, split, {0, 1, 128, 129, 263, 4e9});
}
IRON_TEST("attention/decode/strided", bf16) {
  const AttentionSizes sizes{4, 4, 1, 139, 32, 32};
  const Shape cache(2, 2, 139, 32);
  return decode_test(sizes, dt, split, {139, 77}, AttentionInputs(sizes),
                     {{{"k", {cache, {9000, 32, 64, 1}}}, {"v", {cache, {9600, 4800, 32, 1}}}}});
}
IRON_TEST("attention/decode/primes", bf16) {
  return decode_test({3, 1, 1, 139, 29, 23}, dt, whole);
}
IRON_TEST("attention/decode/one", bf16) { return decode_test({1, 1, 1, 1, 1, 1}, dt, whole); }
IRON_TEST("attention/decode/no keys", bf16) { return decode_test({1, 2, 1, 0, 8, 8}, dt, whole); }
IRON_TEST("attention/decode/heads of 128", bf16) {
  return decode_test({1, 8, 1, 1031, 128, 128}, dt, 3, {1025});
}
IRON_TEST("attention/decode/many wide heads", bf16) {
  return decode_test({1, 65, 1, 131, 264, 257}, dt, 100);
}

IRON_TEST("attention/decode/extremes", f32, bf16) {
  constexpr std::size_t n = 300;
  constexpr std::size_t size = 8;
  const AttentionSizes sizes{4, 1, 1, n, size, size};
  AttentionInputs inputs(sizes);
  // All of head 0's scores are -infinity, and those of whole splits of head 1.
  inputs.q[0] = inputs.q[size] = 1;
  for (std::size_t key = 0; key < n + 200; ++key) inputs.k[key * size] = -infinity;
  // Head 2 has a key of NaN, and head 3 scores whose exponentials f32 cannot hold.
  inputs.k[((2 * n) + 5) * size] = NAN;
  inputs.q[3 * size] = 300;
  return decode_test(sizes, dt, split, {n}, inputs);
}

static BenchSetup decode_bench(std::size_t sequences, std::size_t keys, DType dt) {
  const Shape q(sequences, 32, 128);
  const Shape k(sequences, 8, current_device().is_gpu ? keys : keys / 16, 128);
  return bench_of(decode_plan(current_device(), {}, dt, q, k, k, false, scale_or_default({}, q)));
}

IRON_BENCH("attention/decode", f32, f16, bf16) { return decode_bench(32, 4096, dt); }
IRON_BENCH("attention/decode_one_sequence", bf16) { return decode_bench(1, 65536, dt); }

#endif
