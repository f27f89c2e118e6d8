// Groups sort tiles of keys in shared memory, and further launches merge a wide row's runs in
// pairs. Every merge drops what lies past the first k of its result.
#include "sort/merge_sort.h"

#include <algorithm>
#include <bit>

#include "sort/block_ranks.h"
#include "sort_keys.h"

namespace iron::kernels {
namespace {

constexpr unsigned group_threads = 256;

// Cuts each row into spans of 2^span_bits, and leaves the least `length` keys of each, in order,
// one run after another. A row gets `count` keys in all. A group takes as many spans as fill its
// tile.
template <DType K, class KeyAt>
void sort_spans_of(const KeyAt& key_at, const Array<K>& runs, const Value<u32>& rows,
                   const Value<u32>& n, const Value<u32>& span_bits, const Value<u32>& length,
                   const Value<u32>& count, const Constant<u32>& tile_keys) {
  const unsigned tile_size = tile_keys.value_or(group_threads * per_thread);
  require(group_size() * per_thread == tile_size, "the group's keys must fill the tile");
  const auto spans = ((n - 1) >> span_bits) + 1;
  // Gives a block of the tile to each 2^bits keys' worth of threads: its number, and their place in
  // it.
  const auto share = [&](const Value<u32>& bits) {
    const auto block = (local_id() * per_thread) >> bits;
    return Pack<u32, 2>{block, (local_id() * per_thread) - (block << bits)};
  };
  const auto row_and_span = [&](const Value<u32>& block) {
    const auto span = (group_id() * (tile_size >> span_bits)) + block;
    const auto row = span / spans;
    return Pack<u32, 2>{row, span - (row * spans)};
  };

  Keys<K> keys;
  {
    // A thread may start with any keys of its span, so neighbours read neighbouring elements.
    const auto [block, place] = share(span_bits);
    const auto [row, span] = row_and_span(block);
    for (unsigned k = 0; k < per_thread; ++k) {
      const auto column = (span << span_bits) + ((place + (k << span_bits)) / per_thread);
      const auto exists = (row < rows) & (column < n);
      keys[k] = select(exists, key_at(row, column, exists), past_the_end<K>);
    }
  }
  sort_in_registers(keys);

  // A gap after each thread's keys spreads the threads over the banks.
  const auto slots = shared<K>(tile_size + (tile_size / per_thread));
  const auto slot = [&](const Value<u32>& i) { return slots[i + (i / per_thread)]; };
  const auto kept_bits = 32 - clz(max(length, per_thread) - 1);
  for (const auto half_bits : range(per_thread_bits, span_bits)) {
    const auto held_bits = min(half_bits, kept_bits);
    const auto [held_block, held_place] = share(held_bits);
    IRON_IF(held_block < tile_size >> half_bits) {
      const auto first = (held_block << half_bits) + held_place;
      for (unsigned k = 0; k < per_thread; ++k)
        store(slots[first + (first / per_thread) + k], keys[k]);
    }
    barrier();
    const auto [block, place] = share(min(half_bits + 1, kept_bits));
    IRON_IF(block < tile_size >> (half_bits + 1)) {
      const auto first = block << (half_bits + 1);
      keys = merge_from<K>(place, {first, 1U << held_bits},
                           {first + (1U << half_bits), 1U << held_bits}, slot);
    }
    barrier();
  }

  const auto [block, place] = share(min(span_bits, kept_bits));
  const auto [row, span] = row_and_span(block);
  const auto end = min(length, count - (span * length));
  IRON_IF((block < tile_size >> span_bits) & (row < rows) & (place < end)) {
    store_keys(runs, (row * count) + (span * length) + place, keys, end - place);
  }
}

}  // namespace

IRON_KERNEL(sort_spans, Tensor<u64> runs, Scalar<u32> rows, Scalar<u32> n, Scalar<u32> span_bits,
            Scalar<u32> length, Scalar<u32> count, Tensor<T> x, Scalar<boolean> descending,
            Constant<u32> tile_keys) {
  const auto key_at = [&](const auto& row, const auto& column, const auto& exists) {
    return key_of(cast<f32>(load(x[(row * n) + column], exists)), column, descending);
  };
  sort_spans_of<u64>(key_at, runs, rows, n, span_bits, length, count, tile_keys);
}

IRON_KERNEL_T(sort_spans_of_short_keys, (f16, bf16), Tensor<u32> runs, Scalar<u32> rows,
              Scalar<u32> n, Scalar<u32> span_bits, Scalar<u32> length, Scalar<u32> count,
              Tensor<T> x, Scalar<boolean> descending, Constant<u32> tile_keys) {
  const auto key_at = [&](const auto& row, const auto& column, const auto& exists) {
    return short_key_of<T>(load(x[(row * n) + column], exists), column, descending);
  };
  sort_spans_of<u32>(key_at, runs, rows, n, span_bits, length, count, tile_keys);
}

IRON_KERNEL_T(sort_spans_of_ranks, (u32), Tensor<u64> runs, Scalar<u32> rows, Scalar<u32> n,
              Scalar<u32> span_bits, Scalar<u32> length, Scalar<u32> count, Tensor<T> ranks,
              Constant<u32> tile_keys) {
  const auto key_at = [&](const auto& row, const auto& block, const auto& exists) {
    return key_from(load(ranks[(row * n) + block], exists), block);
  };
  sort_spans_of<u64>(key_at, runs, rows, n, span_bits, length, count, tile_keys);
}

// A row's `n` keys are those of its best blocks, and then those after its last whole block.
IRON_KERNEL(sort_spans_of_blocks, Tensor<u64> runs, Scalar<u32> rows, Scalar<u32> n,
            Scalar<u32> span_bits, Scalar<u32> length, Scalar<u32> count, Tensor<T> x,
            Scalar<boolean> descending, Scalar<u32> columns, Tensor<u64> best_blocks,
            Scalar<u32> block_bits, Constant<u32> tile_keys) {
  const auto k = n >> block_bits;
  const auto key_at = [&](const auto& row, const auto& place, const auto& exists) {
    const auto slot = place >> block_bits;
    const auto block = index_in(
        load(best_blocks[(row * k) + slot], exists & (slot < k), cast<u64>(columns >> block_bits)));
    const auto column = place + ((block - slot) << block_bits);
    return key_of(cast<f32>(load(x[(row * columns) + column], exists)), column, descending);
  };
  sort_spans_of<u64>(key_at, runs, rows, n, span_bits, length, count, tile_keys);
}

// Merges neighbouring runs of `length` into runs of `merged_length`.
IRON_KERNEL_T(merge_runs, (u32, u64), Tensor<T> runs, Tensor<T> merged, Scalar<u32> rows,
              Scalar<u32> length, Scalar<u32> count, Scalar<u32> merged_length,
              Scalar<u32> merged_count) {
  const auto per_pair = ((merged_length - 1) / per_thread) + 1;
  const auto pairs = ((merged_count - 1) / merged_length) + 1;
  const auto row = program_id() / per_pair / pairs;
  const auto pair = program_id() / per_pair % pairs;
  const auto place = program_id() % per_pair * per_thread;
  const auto end = min(merged_length, merged_count - (pair * merged_length));
  IRON_IF((row < rows) & (place < end)) {
    const auto start = 2 * pair * length;
    const SortedRun a{(row * count) + start, min(length, count - start)};
    const SortedRun b{a.first + a.length, min(length, count - start - a.length)};
    const auto keys = merge_from<T>(place, a, b, [&](const Value<u32>& i) { return runs[i]; });
    store_keys<T>(merged, (row * merged_count) + (pair * merged_length) + place, keys, end - place);
  }
}

// Values come from the row itself, since a rank has lost a zero's sign and a NaN's bits.
IRON_KERNEL_TU(unpack_keys, (f32, f16, bf16), (u32, u64), Tensor<T> x, Tensor<U> keys,
               Tensor<T> values, Tensor<u32> indices, Scalar<u32> rows, Scalar<u32> n,
               Scalar<u32> k) {
  IRON_IF(program_id() < rows * k) {
    const auto column = index_in(load(keys[program_id()]));
    store(indices[program_id()], column);
    store(values[program_id()], load(x[(program_id() / k * n) + column]));
  }
}

namespace {

// The least `k` of each row's `n` keys
struct Selection {
  std::size_t rows;
  std::size_t n;
  std::size_t k;
  DType key = u64;
  std::size_t tile_size = std::size_t{group_threads} * per_thread;

  // A row's keys, when each `columns` of it have become one run.
  std::size_t count(std::size_t columns) const {
    return (n / columns * std::min(columns, k)) + std::min(n % columns, k);
  }
};

// Returns which of the two tensors of scratch ends with the keys. `source` follows the arguments
// that every kernel for spans takes.
const char* add_selection(Plan& plan, const Selection& selection, const char* runs,
                          const char* merged, const Kernel& for_spans,
                          std::initializer_list<Plan::Binding> source) {
  const auto [rows, n, k, key, tile_size] = selection;
  std::size_t span = std::clamp<std::size_t>(std::bit_ceil(n), per_thread, tile_size);
  plan.scratch(runs, rows * selection.count(span), key);
  if (span < n) plan.scratch(merged, rows * selection.count(2 * span), key);

  std::vector<Plan::Binding> arguments{
      runs, rows, n, std::countr_zero(span), std::min(span, k), selection.count(span)};
  arguments.insert(arguments.end(), source);
  plan.add(
      {for_spans,
       Grid::groups(ceil_div(rows * ceil_div(n, span), tile_size / span), tile_size / per_thread),
       std::move(arguments),
       {{"tile_keys", tile_size}}});
  for (; span < n; span *= 2) {
    const std::size_t threads =
        rows * ceil_div(n, 2 * span) * ceil_div(std::min(2 * span, k), per_thread);
    plan.launch(merge_runs::kernel_ir_for(key), Grid::linear(threads, group_threads),
                {runs, merged, rows, std::min(span, k), selection.count(span),
                 std::min(2 * span, k), selection.count(2 * span)});
    std::swap(runs, merged);
  }
  return runs;
}

// To select by blocks sorts n / block ranks and then k blocks, which is least work when the two are
// equal.
std::size_t block_for(const Selection& whole) {
  std::size_t block = 8;
  while (block < 256 && 2 * whole.k * block * block < whole.n) block *= 2;
  return block;
}

// A second round of launches takes as long as to sort about two million keys.
bool selects_blocks_first(const Selection& whole) {
  const std::size_t block = block_for(whole);
  const std::size_t sorted = (whole.n / block) + (whole.k * block);
  return whole.n >= 2 * sorted && whole.rows * (whole.n - sorted) >= (1U << 21);
}

const char* add_selection_by_blocks(Plan& plan, const Selection& whole, bool descending) {
  const std::size_t rows = whole.rows;
  const std::size_t n = whole.n;
  const std::size_t k = whole.k;
  const std::size_t block = block_for(whole);
  add_block_ranks(plan, {.block = block, .blocks_in_tile = 4096 / block, .threads = group_threads},
                  descending);
  const char* best_blocks = add_selection(plan, {rows, n / block, k}, "block_runs", "merged_blocks",
                                          sort_spans_of_ranks::kernel_ir_for(u32), {"ranks"});
  return add_selection(plan, {rows, (k * block) + (n % block), k}, "runs", "merged",
                       sort_spans_of_blocks::kernel_ir_for(plan.operand("x").dtype),
                       {"x", descending, n, best_blocks, std::countr_zero(block)});
}

}  // namespace

void add_merge_sort(Plan& plan, const DeviceInfo& device, std::size_t k, bool descending) {
  const Plan::Operand x = plan.operand("x");
  Selection whole{x.shape.without(-1).volume(), x.shape[-1], k};
  const bool by_blocks = selects_blocks_first(whole);
  if (!by_blocks && size_of(x.dtype) == 2 && whole.n <= short_key_columns) whole.key = u32;
  // A larger group spares a row that it can hold a trip through memory.
  if (ceil_div(whole.n, whole.tile_size) == 2 &&
      3 * whole.tile_size * size_of(whole.key) <= device.shared_bytes)
    whole.tile_size *= 2;
  const Kernel for_spans = whole.key == u32 ? sort_spans_of_short_keys::kernel_ir_for(x.dtype)
                                            : sort_spans::kernel_ir_for(x.dtype);
  const char* keys =
      by_blocks ? add_selection_by_blocks(plan, whole, descending)
                : add_selection(plan, whole, "runs", "merged", for_spans, {"x", descending});
  plan.launch(unpack_keys::kernel_ir_for(x.dtype, whole.key),
              Grid::linear(whole.rows * k, group_threads),
              {"x", keys, "values", "indices", whole.rows, whole.n, k});
}

}  // namespace iron::kernels
