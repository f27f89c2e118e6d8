// Sorting rows, or their first k places, with indices.
#include <iron/kernels/sort.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/run.h"
#include "plan/setups.h"
#include "sort/heap_select.h"
#include "sort/merge_sort.h"
#include "sort/radix_sort.h"

using namespace iron;
using namespace iron::kernels;

namespace {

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
  if (shape.without(-1).volume() * k == 0) return plan;
  const bool descending = order == SortOrder::descending;
  if (selects_by_heap(device, n, k)) {
    add_heap_select(plan, k, descending);
  } else if (suits_radix_sort(device, dt, n, k)) {
    add_radix_sort(plan, k, order);
  } else {
    add_merge_sort(plan, device, k, descending);
  }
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
IRON_TEST("sort/sort/two tiles", f32) { return top_k_test(2, 4096, 4096, ascending, dt); }
IRON_TEST("sort/sort/odd runs", bf16) { return top_k_test(2, 8209, 8209, ascending, dt); }
IRON_TEST("sort/top_k", f32, bf16) { return top_k_test(2, 8209, 50, descending, dt); }
IRON_TEST("sort/top_k/first", bf16) { return top_k_test(2, 4097, 1, ascending, dt); }
IRON_TEST("sort/top_k/past short keys", bf16) { return top_k_test(1, 65537, 9, ascending, dt); }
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

// A GPU selects blocks first from so many elements. Each row's best is after its last whole block.
static TestSetup long_rows_test(std::size_t k, SortOrder order, DType dt) {
  constexpr std::size_t n = 131'075;
  std::vector<double> rows = TestBuffer::random("x", 18 * n, dt).values();
  for (std::size_t end = n; end <= rows.size(); end += n)
    rows[end - 1] = order == descending ? double{NAN} : -infinity;
  return top_k_test(TestBuffer::from_values("x", rows, dt), n, k, order);
}

IRON_TEST("sort/top_k/long rows", bf16) { return long_rows_test(300, descending, dt); }
IRON_TEST("sort/top_k/long rows ascending", f32) { return long_rows_test(3, ascending, dt); }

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
