// Sorting rows, or their first k places, with indices.
//
// Groups sort tiles of keys in shared memory, and further launches merge a wide row's runs in
// pairs. Every merge drops what lies past the first k of its result.
#include <iron/kernels/sort.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "plan/run.h"
#include "plan/setups.h"
#include "sort/heap_select.h"
#include "sort/radix_sort.h"
#include "sort_keys.h"

using namespace iron;
using namespace iron::kernels;

// Cuts each row into spans of 2^span_bits, and leaves the least `length` keys of each, in order,
// one run after another. A row gets `count` keys in all. A group takes as many spans as fill its
// tile.
IRON_KERNEL(sort_spans, Tensor<T> x, Tensor<u64> runs, Scalar<u32> rows, Scalar<u32> n,
            Scalar<u32> span_bits, Scalar<u32> length, Scalar<u32> count,
            Scalar<boolean> descending, Constant<u32> tile) {
  const unsigned tile_size = tile.value_or(256 * per_thread);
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

  Keys keys;
  {
    // A thread may start with any keys of its span, so neighbours read neighbouring elements.
    const auto [block, place] = share(span_bits);
    const auto [row, span] = row_and_span(block);
    for (unsigned k = 0; k < per_thread; ++k) {
      const auto column = (span << span_bits) + ((place + (k << span_bits)) / per_thread);
      const auto exists = (row < rows) & (column < n);
      const auto value = cast<f32>(load(x[(row * n) + column], exists));
      keys[k] = select(exists, key_of(value, column, descending), past_the_end);
    }
  }
  sort_in_registers(keys);

  // A gap after each thread's keys spreads the threads over the banks.
  const auto slots = shared<u64>(tile_size + (tile_size / per_thread));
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
      keys = merge_from(place, {first, 1U << held_bits},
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

// Merges neighbouring runs of `length` into runs of `merged_length`.
IRON_KERNEL_T(merge_runs, (u64), Tensor<T> runs, Tensor<T> merged, Scalar<u32> rows,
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
    const Keys keys = merge_from(place, a, b, [&](const Value<u32>& i) { return runs[i]; });
    store_keys(merged, (row * merged_count) + (pair * merged_length) + place, keys, end - place);
  }
}

// Values come from the row itself, since a rank has lost a zero's sign and a NaN's bits.
IRON_KERNEL(unpack_keys, Tensor<T> x, Tensor<u64> keys, Tensor<T> values, Tensor<u32> indices,
            Scalar<u32> rows, Scalar<u32> n, Scalar<u32> k) {
  IRON_IF(program_id() < rows * k) {
    const auto column = index_in(load(keys[program_id()]));
    store(indices[program_id()], column);
    store(values[program_id()], load(x[(program_id() / k * n) + column]));
  }
}

namespace {

Constants sort_choices(const DeviceInfo& /*device*/) { return {{"group", 256}}; }

Plan top_k_plan(const DeviceInfo& device, DType dt, const Shape& shape, std::size_t k,
                SortOrder order) {
  require_dtype("x", dt);
  require_rank("x", shape, 1);
  const std::size_t n = shape[-1];
  if (k > n)
    refuse("k is " + std::to_string(k) + ", and a row has only " + std::to_string(n) + " elements");
  Plan plan;
  plan.input("x", shape, dt);
  plan.output("values", shape.with(-1, k), dt);
  plan.output("indices", shape.with(-1, k), u32);
  plan.allow_in_place("x");
  const std::size_t rows = shape.without(-1).volume();
  if (rows * k == 0) return plan;
  if (selects_by_heap(device, n, k)) {
    add_heap_select(plan, k, order == SortOrder::descending);
    return plan;
  }

  if (suits_radix_sort(device, dt, n, k)) {
    add_radix_sort(plan, k, order);
    return plan;
  }
  const Constants choices = sort_choices(device);
  const std::size_t group = choices["group"];
  const std::size_t tile = group * per_thread;
  std::size_t span = std::clamp<std::size_t>(std::bit_ceil(n), per_thread, tile);
  // A row's keys, when each `columns` of it have become one run.
  const auto count = [&](std::size_t columns) {
    return (n / columns * std::min(columns, k)) + std::min(n % columns, k);
  };
  const char* runs = "runs";
  const char* merged = "merged";
  plan.scratch(runs, rows * count(span), u64);
  if (span < n) plan.scratch(merged, rows * count(2 * span), u64);

  plan.launch(sort_spans::kernel_ir_for(dt),
              Grid::groups(ceil_div(rows * ceil_div(n, span), tile / span), group),
              {"x", runs, rows, n, std::countr_zero(span), std::min(span, k), count(span),
               order == SortOrder::descending},
              {{"tile", tile}});
  for (; span < n; span *= 2) {
    const std::size_t threads =
        rows * ceil_div(n, 2 * span) * ceil_div(std::min(2 * span, k), per_thread);
    plan.launch(merge_runs::kernel_ir_for(u64), Grid::linear(threads, group),
                {runs, merged, rows, std::min(span, k), count(span), std::min(2 * span, k),
                 count(2 * span)});
    std::swap(runs, merged);
  }
  plan.launch(unpack_keys::kernel_ir_for(dt), Grid::linear(rows * k, group),
              {"x", runs, "values", "indices", rows, n, k});
  return plan;
}

Plan sort_plan(const DeviceInfo& device, DType dt, const Shape& shape, SortOrder order) {
  require_rank("x", shape, 1);
  return top_k_plan(device, dt, shape, shape[-1], order);
}

}  // namespace

void kernels::sort(const Queue& queue, const TensorView& x, const TensorView& values,
                   const TensorView& indices, SortOrder order) {
  run(queue, "sort", {{"x", x}, {"values", values}, {"indices", indices}}, sort_plan, x.dtype(),
      x.shape(), order);
}

void kernels::top_k(const Queue& queue, const TensorView& x, const TensorView& values,
                    const TensorView& indices, std::size_t k, SortOrder order) {
  run(queue, "top_k", {{"x", x}, {"values", values}, {"indices", indices}}, top_k_plan, x.dtype(),
      x.shape(), k, order);
}

#ifndef IRON_KERNELS_LIBRARY

using enum SortOrder;

static TestSetup top_k_test(const TestBuffer& x, std::size_t n, std::size_t k, SortOrder order) {
  const std::vector<double> all = x.values();
  std::vector<double> values;
  std::vector<double> indices;
  for (std::size_t first = 0; first < all.size(); first += n) {
    std::vector<std::size_t> places(n);
    std::iota(places.begin(), places.end(), first);
    std::ranges::stable_sort(places, [&](std::size_t a, std::size_t b) {
      if (order == descending) std::swap(a, b);
      return all[a] < all[b] || (std::isnan(all[b]) && !std::isnan(all[a]));
    });
    for (const std::size_t place : std::span(places).first(k)) {
      values.push_back(all[place]);
      indices.push_back(static_cast<double>(place - first));
    }
  }
  return test_of(top_k_plan(current_device(), x.dtype(), {x.size() / n, n}, k, order), {x},
                 {TestBuffer::from_values("values", values, x.dtype()),
                  TestBuffer::from_values("indices", indices, u32)})
      .tolerance(0);
}

static TestSetup top_k_test(std::size_t rows, std::size_t n, std::size_t k, SortOrder order,
                            DType dt) {
  return top_k_test(TestBuffer::random("x", rows * n, dt), n, k, order);
}

// In f16 and bf16, random rows are full of ties.
IRON_TEST("sort/sort", f32, f16, bf16) { return top_k_test(2, 1031, 1031, ascending, dt); }
IRON_TEST("sort/sort/one", f32) { return top_k_test(3, 1, 1, ascending, dt); }
IRON_TEST("sort/sort/short rows", f32) { return top_k_test(301, 7, 7, descending, dt); }
IRON_TEST("sort/sort/one past", bf16) { return top_k_test(2, 2049, 2049, descending, dt); }
IRON_TEST("sort/sort/odd runs", bf16) { return top_k_test(2, 8209, 8209, ascending, dt); }
IRON_TEST("sort/top_k", f32, bf16) { return top_k_test(2, 8209, 50, descending, dt); }
IRON_TEST("sort/top_k/first", bf16) { return top_k_test(2, 4097, 1, ascending, dt); }
IRON_TEST("sort/top_k/past a tile", f32) { return top_k_test(1, 8209, 3001, descending, dt); }

IRON_TEST("sort/top_k/any size", bf16) {
  const std::size_t n = draw_size("n", 1, 5000);
  const std::size_t k = std::min(n, draw_size("k", 1, 300));
  return top_k_test(draw_size("rows", 1, 3), n, k, descending, dt).cases(8);
}

// The best values lie in one block, in the last blocks, and past the last whole one.
IRON_TEST("sort/top_k/rising", f32) {
  std::vector<double> row(20011);
  std::iota(row.begin(), row.end(), 0);
  std::iota(row.begin() + 640, row.begin() + 650, 30000);
  return top_k_test(TestBuffer::from_values("x", row, dt), row.size(), 70, descending);
}

static TestSetup few_values_test(SortOrder order, DType dt) {
  std::vector<double> rows(std::size_t{3} * 1000, -infinity);
  std::fill_n(rows.begin(), 1000, NAN);
  for (const auto& [place, value] : {std::pair(1999U, 0.0), {1500U, -0.0}, {1017U, double{NAN}}})
    rows[place] = value;
  return top_k_test(TestBuffer::from_values("x", rows, dt), 1000, 20, order);
}

IRON_TEST("sort/top_k/ties", bf16) { return few_values_test(descending, dt); }
IRON_TEST("sort/top_k/ties ascending", bf16) { return few_values_test(ascending, dt); }

static TestSetup extremes_test(SortOrder order, DType dt) {
  const std::vector<double> row{NAN, 1,    -0.0,  infinity, -NAN, 0, -infinity,
                                1,   -0.0, 1e-40, -1e-40,   NAN,  -2};
  return top_k_test(TestBuffer::from_values("x", row, dt), row.size(), row.size(), order);
}

IRON_TEST("sort/sort/extremes", f32, f16, bf16) { return extremes_test(ascending, dt); }
IRON_TEST("sort/sort/extremes descending", f32, f16, bf16) { return extremes_test(descending, dt); }

IRON_BENCH("sort/sort", f32, bf16) {
  const Shape shape(current_device().is_gpu ? 4096 : 64, 4096);
  return bench_of(sort_plan(current_device(), dt, shape, ascending));
}

IRON_BENCH("sort/top_k", f32, bf16) {
  const Shape shape(current_device().is_gpu ? 256 : 4, 131072);
  return bench_of(top_k_plan(current_device(), dt, shape, 50, descending));
}

#endif
