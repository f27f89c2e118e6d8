// Attention from one new token of each sequence to a cache of keys and values.
#include <bit>

#include "attention/attend.h"
#include "attention/call.h"
#include "plan/run.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// A tile's rows are the heads that share their keys, so that each key is read once. The grid is
// those tiles, by splits of the keys, by pieces of a value that is wider than one tile.
IRON_KERNEL(decode_tiles, Tensor<T> q, Tensor<T> k, Tensor<T> v, Tensor<u32> lengths,
            Tensor<u32> page_table, Tensor<f32> sinks, Tensor<f32> means, Tensor<f32> peaks,
            Tensor<f32> totals, Tensor<T> out, Scalar<u32> capacity, Scalar<u32> size,
            Scalar<u32> value_size, Scalar<u32> sharing, Scalar<u32> key_heads, Scalar<f32> factor,
            Scalar<u32> window, Scalar<f32> cap_factor, Scalar<u32> table_width, Scalar<u32> pages,
            Scalar<u32> longest, Scalar<u32> q_sequence, Scalar<u32> q_head, Scalar<u32> k_sequence,
            Scalar<u32> k_head, Scalar<u32> k_row, Scalar<u32> v_sequence, Scalar<u32> v_head,
            Scalar<u32> v_row, Constant<u32> tile_heads, Constant<u32> tile_keys,
            Constant<u32> tile_size, Constant<u32> tile_value_size, Constant<u32> page_size,
            Constant<boolean> is_split, Constant<u64> attention_variant,
            Constant<boolean> streams_keys) {
  fast_math();
  const auto variant = AttentionVariant::from(attention_variant);
  const unsigned height = tile_heads.value_or(16);
  const unsigned step = tile_keys.value_or(32);
  const unsigned width = tile_value_size.value_or(32);
  const auto tiles_of_heads = (sharing + (height - 1)) / height;
  const auto sequence = group_id<0>() / tiles_of_heads / key_heads;
  const auto key_head = group_id<0>() / tiles_of_heads % key_heads;
  const auto row = group_id<0>() % tiles_of_heads * height;
  const auto split = group_id<1>();
  const auto splits = group_count<1>();
  const auto column = group_id<2>() * width;
  const Queries own(
      View(q[(sequence * q_sequence) + (key_head * sharing * q_head)], sharing, size, q_head), row,
      size, {height, tile_size.value_or(32)}, variant.in_pieces);

  const Value<u32> length = variant.has_lengths
                                ? keys_held(load(lengths[sequence]), longest, capacity)
                                : Value<u32>(capacity);
  const Value<u32> seen = variant.has_window ? min(length, window) : length;
  const Heads<T> keys{k, k_sequence, k_head, k_row};
  const Heads<T> values{v, v_sequence, v_head, v_row};
  const KeySource<T> source =
      page_size.value_or(0) == 0 ? keys_in(keys.view(sequence, key_head, 0, capacity, size),
                                           values.view(sequence, key_head, 0, capacity, value_size),
                                           streams_keys.value_or(false))
                                 : keys_in({page_table, sequence * table_width, pages,
                                            page_size.value_or(0), length - seen, length},
                                           key_head, keys, size, values, value_size);

  SoftmaxMean result({height, width}, factor);
  if (variant.has_sinks) {
    const auto sink = load(View(sinks[key_head * sharing], sharing, 1)(row, 0), {height, 1});
    result.start_with(select(split == 0, sink, -infinity));
  }
  // The last tile ends at the last key, so that none reads what follows. The first overhangs the
  // view instead, where it gets zeros.
  const auto tiles = (seen + (step - 1)) / step;
  for (const auto tile : range(tiles * split / splits, tiles * (split + 1) / splits)) {
    const auto first = length - ((tiles - tile) * step);
    const KeyStep<T> tokens = source(first, step);
    auto scores = own.scores(tokens.keys, step);
    if (variant.has_cap) scores = soft_capped(scores, cap_factor);
    IRON_IF(tile == 0) {
      scores = select(column_indices(step) >= (tiles * step) - seen, scores, -infinity);
    }
    result.add(scores, tokens.values, column);
  }

  const auto first_head = group_id<0>() / tiles_of_heads * sharing;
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

// A group weighs the splits' means of some columns of one head. It loads them all at once.
IRON_KERNEL(merge_splits, Tensor<f32> means, Tensor<f32> peaks, Tensor<f32> totals, Tensor<T> out,
            Scalar<u32> value_size, Scalar<u32> splits, Constant<u32> tile_splits,
            Constant<u32> tile_width) {
  const TileShape shape(tile_splits.value_or(8), tile_width.value_or(32));
  const auto head = group_id<0>();
  const auto column = group_id<1>() * shape.columns;
  const auto parts =
      load(View(means[head * splits * value_size], splits, value_size)(0, column), shape);
  const auto total = load(View(totals[head * splits], splits, 1)(0, 0), {shape.rows, 1});
  const auto peak = load(View(peaks[head * splits], splits, 1)(0, 0), {shape.rows, 1}, -infinity);
  const auto weights = total * exp2(peak - column_max(peak));
  const auto all = column_sum(weights);
  const auto mean = select(all == 0.0f, 0.0f, column_sum(weights * parts) / all);
  store(View(out[head * value_size], 1, value_size)(0, column), cast<T>(mean));
}

namespace {

constexpr std::size_t most_splits = 128;

// `groups` are those of one split. Narrow heads need two on a multiprocessor to keep memory busy.
std::size_t count_splits(const DeviceInfo& device, std::size_t groups, std::size_t keys,
                         bool is_narrow) {
  const std::size_t processors = device.processors;
  // To merge splits takes as long as a few steps.
  if (keys <= (is_narrow ? 512U : 256U) || (keys <= 1024 && 4 * groups > processors)) return 1;
  if (2 * groups <= processors) return processors * (is_narrow ? 2 : 1) / groups;
  // No whole number of splits fills one wave, so long sequences take three.
  return keys >= 8192 && 8 * groups < 7 * processors ? 3 * processors / groups : 1;
}

Constants decode_choices(const DeviceInfo& device, const AttentionCall& call) {
  const AttentionSizes& sizes = call.sizes;
  const DType dt = call.dtype;
  const std::size_t depth = head_tile(device, dt, sizes.size);
  const std::size_t width = head_tile(device, dt, sizes.value_size);
  const std::size_t groups =
      sizes.key_heads * ceil_div(sizes.sharing, 64) * ceil_div(sizes.value_size, width);
  // `wgmma` takes 64 rows. With most of them empty it still keeps up with memory, but each step
  // takes longer, which shows where a multiprocessor has only one group.
  const bool is_one_wave = groups <= device.processors;
  const bool has_few_rows = is_cpu(device) || dt == f32 || (is_hopper(device) && is_one_wave);
  const std::size_t height = has_few_rows && sizes.sharing <= 16 ? 16 : 64;
  const bool is_narrow = depth + width <= 128;
  const std::size_t keys = call.request.variant.has_window ? call.window() : sizes.keys;
  const std::size_t splits = count_splits(device, groups, keys, is_narrow);

  std::size_t step = is_narrow || is_cpu(device) || is_one_wave ? 128 : 64;
  if (is_hopper(device) && height == 16 && is_narrow && splits == 1 && keys > step) step = 256;
  while (!is_cpu(device) && step > 32 && !tiles_fit(device, dt, {height, step}, depth, width))
    step /= 2;
  return {
      {"group", tile_group(device, 128)},
      {"tile_heads", height},
      {"tile_keys", step},
      {"tile_size", depth},
      {"tile_value_size", width},
      {"splits", std::clamp<std::size_t>(ceil_div(keys, step), 1, std::min(splits, most_splits))}};
}

void add_merge(AttentionCall& call, const DeviceInfo& device, std::size_t splits) {
  const std::size_t height = std::max<std::size_t>(std::bit_ceil(splits), 8);
  const std::size_t width = height > 8 ? 32 : 64;
  const std::size_t pieces = ceil_div(call.sizes.value_size, width);
  call.plan.launch(
      merge_splits::kernel_ir_for(call.dtype),
      Grid::groups({call.sizes.heads(), pieces}, tile_group(device, height > 32 ? 128 : 32)),
      {"means", "peaks", "totals", "out", call.sizes.value_size, splits},
      {{"tile_splits", height}, {"tile_width", width}});
}

}  // namespace

Plan kernels::decode_plan(const DeviceInfo& device, const Layouts& layouts, DType dt,
                          const AttentionRequest& request) {
  AttentionCall call(layouts, dt, request);
  Plan& plan = call.plan;
  const AttentionSizes& sizes = call.sizes;
  plan.output("out", call.out(), dt);
  if (call.results() == 0) return plan;

  const Constants choices = decode_choices(device, call);
  const std::size_t splits = choices["splits"];
  if (splits > 1) {
    plan.scratch("means", call.results() * splits, f32);
    plan.scratch("peaks", sizes.heads() * splits, f32);
    plan.scratch("totals", sizes.heads() * splits, f32);
  }
  const Layout q =
      plan.take_as_stored("q", [](const Layout& stored) { return has_matrices(stored, 2); });
  std::vector<Plan::Binding> arguments;
  for (const char* name :
       {"q", "k", "v", "lengths", "page_table", "sinks", "means", "peaks", "totals"})
    arguments.push_back(plan.if_declared(name));
  arguments.insert(
      arguments.end(),
      {splits > 1 ? Plan::Binding() : "out", sizes.keys, sizes.size, sizes.value_size,
       sizes.sharing, call.heads_in_sequence() / sizes.sharing, call.factor(), call.window(),
       call.cap_factor(), request.is_paged ? request.page_table[1] : 0, request.k[0],
       call.longest(), q.outer_stride(2).value_or(0), q.stride_or(-2, sizes.size)});
  call.bind_strides(arguments, {"k", "v"});
  AttentionVariant variant = request.variant;
  variant.in_pieces = sizes.size > choices["tile_size"];
  const std::size_t cache_bytes =
      sizes.key_heads * sizes.keys * (sizes.size + sizes.value_size) * size_of(dt);
  const bool streams = is_hopper(device) && !request.is_paged && cache_bytes <= max_streamed_bytes;
  Constants constants{{"page_size", call.page_size()},
                      {"streams_keys", streams},
                      {"is_split", splits > 1},
                      {"attention_variant", variant.bits()}};
  for (const char* name : {"tile_heads", "tile_keys", "tile_size", "tile_value_size"})
    constants.set(name, choices[name]);
  const Dim3 groups(sizes.key_heads * ceil_div(sizes.sharing, choices["tile_heads"]), splits,
                    ceil_div(sizes.value_size, choices["tile_value_size"]));
  plan.add({decode_tiles::kernel_ir_for(dt), Grid::groups(groups, choices["group"]), arguments,
            constants});
  if (splits > 1) add_merge(call, device, splits);
  return plan;
}

static AttentionRequest decode_request(const Shape& q, const Shape& k, const Shape& v,
                                       bool has_lengths, std::optional<float> scale = {},
                                       const ScoreOptions& scores = {}) {
  auto request = AttentionRequest::of(q, k, v, {true, scale, scores});
  request.one_token = true;
  request.variant.has_lengths = has_lengths;
  return request;
}

void kernels::decode_attention(const Queue& queue, const TensorView& q, const TensorView& k,
                               const TensorView& v, const std::optional<TensorView>& lengths,
                               const TensorView& out, std::optional<float> scale,
                               const ScoreOptions& scores) {
  auto request = decode_request(q.shape(), k.shape(), v.shape(), false, scale, scores);
  const auto words = lengths ? std::optional(request.set_lengths(*lengths)) : std::nullopt;
  run_strided(
      queue, "decode_attention",
      {{"q", q}, {"k", k}, {"v", v}, {"lengths", words}, {"sinks", scores.sinks}, {"out", out}},
      decode_plan, q.dtype(), request);
}

#ifndef IRON_KERNELS_LIBRARY

#include "attention/oracle.h"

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
  const auto request = decode_request(q, k, k.with(-1, sizes.value_size), !lengths.empty());
  return attention_test(decode_plan(device_with(processors), layouts, dt, request), buffers, sizes,
                        request.scale, seen);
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
  return bench_of(decode_plan(current_device(), {}, dt, decode_request(q, k, k, false)));
}

IRON_BENCH("attention/decode", f32, f16, bf16) { return decode_bench(32, 4096, dt); }
IRON_BENCH("attention/decode_one_sequence", bf16) { return decode_bench(1, 65536, dt); }

#endif
