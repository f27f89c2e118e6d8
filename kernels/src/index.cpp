#include <iron/kernels/index.h>

#include "oracles.h"
#include "plan/run.h"
#include "plan/runs.h"
#include "plan/setups.h"
#include "plan/team.h"

using namespace iron;
using namespace iron::kernels;

namespace {

struct TableRow {
  Value<boolean> exists;
  Value<u32> start;
};

// A negative index becomes a huge one.
template <DType U>
TableRow row_named(const Value<U>& index, const Value<u32>& table_rows, const Value<u32>& n) {
  return {cast<u64>(cast<i64>(index)) < cast<u64>(table_rows), cast<u32>(index) * n};
}

}  // namespace

// In both kernels a team takes one of the `count` indices, and a row has `n` elements.
IRON_KERNEL_TU(gather_rows, (f32, f16, bf16), (i32, u32, i64), Tensor<T> table, Tensor<U> indices,
               Tensor<T> out, Scalar<u32> count, Scalar<u32> table_rows, Scalar<u32> n,
               Constant<u32> threads, Constant<u32> run_width) {
  const Team team(threads.value_or(simd_size));
  const std::size_t run = run_width.value_or(1);
  IRON_IF(team.is_among(count)) {
    const TableRow row = row_named(load(indices[team.id()]), table_rows, n);
    for (const auto i : range(team.member() * run, n, team.size() * run))
      write_run(out[(team.id() * n) + i], read_run(table[row.start + i], run, row.exists));
  }
}

IRON_KERNEL_TU(add_to_rows, (f32, f16, bf16), (i32, u32, i64), Tensor<T> rows, Tensor<U> indices,
               Tensor<f32> table, Scalar<u32> count, Scalar<u32> table_rows, Scalar<u32> n,
               Constant<u32> threads) {
  const Team team(threads.value_or(simd_size));
  IRON_IF(team.is_among(count)) {
    const TableRow row = row_named(load(indices[team.id()]), table_rows, n);
    for (const auto i : range(team.member(), select(row.exists, n, 0), team.size()))
      atomic_add(table[row.start + i], cast<f32>(load(rows[(team.id() * n) + i])));
  }
}

IRON_KERNEL_TU(convert_elements, (f32, f16, bf16), (f32, f16, bf16), Tensor<T> x, Tensor<U> out,
               Scalar<u32> n) {
  const auto i = program_id<0>();
  IRON_IF(i < n) {
    store(out[i], cast<U>(load(x[i])));
  }
}

namespace {

struct Indexing {
  Shape table;
  Shape indices;
  DType dtype;
  DType index_dtype;

  std::size_t row_length() const { return table.without(0).volume(); }

  // Checks the operands, and returns the shape of the rows that the indices name.
  Shape rows() const {
    require_dtype("table", dtype);
    require_dtype("indices", index_dtype, {i32, u32, i64});
    require_rank("table", table, 1);
    require_rank("indices", indices, 0, static_cast<int>(Shape::max_rank) + 1 - table.rank());
    std::vector<std::int64_t> sizes;
    for (int axis = 0; axis < indices.rank() + table.rank() - 1; ++axis) {
      const int past = axis - indices.rank();
      sizes.push_back(static_cast<std::int64_t>(past < 0 ? indices[axis] : table[past + 1]));
    }
    return Shape(sizes);
  }
};

Plan gather_plan(const DeviceInfo& device, DType dt, DType index_dt, const Shape& table,
                 const Shape& indices) {
  const Indexing indexing{table, indices, dt, index_dt};
  const Shape rows = indexing.rows();
  Plan plan;
  plan.input("table", table, dt);
  plan.input("indices", indices, index_dt);
  plan.output("out", rows, dt);
  if (rows.volume() == 0) return plan;
  const std::size_t n = indexing.row_length();
  const std::size_t run = !is_cpu(device) && n % widest_run(dt) == 0 ? widest_run(dt) : 1;
  const Team team = Team::choose(device, n / run, 2);
  plan.launch(gather_rows::kernel_ir_for(dt, index_dt), team.grid(indices.volume()),
              {"table", "indices", "out", indices.volume(), table[0], n},
              {{"threads", team.size()}, {"run_width", run}});
  return plan;
}

Plan scatter_plan(const DeviceInfo& device, DType dt, DType index_dt, const Shape& table,
                  const Shape& indices) {
  const Indexing indexing{table, indices, dt, index_dt};
  const Shape rows = indexing.rows();
  Plan plan;
  plan.input("rows", rows, dt);
  plan.input("indices", indices, index_dt);
  plan.updated("table", table, dt);
  if (rows.volume() == 0 || table.volume() == 0) return plan;

  const auto convert = [&](const char* from, DType from_dt, const char* to, DType to_dt) {
    plan.launch(convert_elements::kernel_ir_for(from_dt, to_dt), Grid::linear(table.volume(), 256),
                {from, to, table.volume()});
  };
  if (dt != f32) {
    plan.scratch("sums", table.volume(), f32);
    convert("table", dt, "sums", f32);
  }
  const std::size_t n = indexing.row_length();
  const Team team = Team::choose(device, n, 1);
  plan.launch(add_to_rows::kernel_ir_for(dt, index_dt), team.grid(indices.volume()),
              {"rows", "indices", dt == f32 ? "table" : "sums", indices.volume(), table[0], n},
              {{"threads", team.size()}});
  if (dt != f32) convert("sums", f32, "table", dt);
  return plan;
}

}  // namespace

void kernels::gather(const Queue& queue, const TensorView& table, const TensorView& indices,
                     const TensorView& out) {
  run(queue, "gather", {{"table", table}, {"indices", indices}, {"out", out}}, gather_plan,
      table.dtype(), indices.dtype(), table.shape(), indices.shape());
}

void kernels::scatter_add(const Queue& queue, const TensorView& rows, const TensorView& indices,
                          const TensorView& table) {
  run(queue, "scatter_add", {{"rows", rows}, {"indices", indices}, {"table", table}}, scatter_plan,
      table.dtype(), indices.dtype(), table.shape(), indices.shape());
}

#ifndef IRON_KERNELS_LIBRARY

namespace {

constexpr std::size_t test_rows = 7;

// Some repeat. Of those that name no row, the last would name one if its high bits were dropped.
std::vector<double> test_indices(DType index_dt) {
  const double far = index_dt == i64 ? 0x1p32 + 1 : 0x1p30 + 1;
  return {6, 0, 3, 3, test_rows, 1, 3, index_dt == u32 ? 0x1p32 - 1 : -1, 5, 6, far};
}

// Calls `visit` with each element's place among the rows and in the table, if it has one there.
template <class Visit>
void for_each_named(const std::vector<double>& indices, std::size_t n, const Visit& visit) {
  for (std::size_t i = 0; i < indices.size() * n; ++i) {
    const double index = indices[i / n];
    if (index >= 0 && index < test_rows) visit(i, (static_cast<std::size_t>(index) * n) + (i % n));
  }
}

TestSetup gather_test(DType dt, DType index_dt, std::size_t n) {
  const std::vector<double> indices = test_indices(index_dt);
  std::vector<double> table = TestBuffer::random("table", test_rows * n, dt).values();
  table.front() = infinity;
  table.back() = NAN;
  std::vector<double> want(indices.size() * n);
  for_each_named(indices, n, [&](std::size_t to, std::size_t from) { want[to] = table[from]; });
  return test_of(gather_plan(current_device(), dt, index_dt, {test_rows, n}, indices.size()),
                 {TestBuffer::from_values("table", table, dt),
                  TestBuffer::from_values("indices", indices, index_dt)},
                 {TestBuffer::from_values("out", want, dt)})
      .tolerance(0);
}

// Multiples of 1/128 up to 1 are exact in every dtype, and so in f32 is their sum in any order.
TestSetup scatter_test(DType dt, DType index_dt, std::size_t n) {
  const auto coarse = [](float x) { return std::round(x * 128) / 128; };
  const std::vector<double> indices = test_indices(index_dt);
  const auto table = TestBuffer::random("table", test_rows * n, dt).map_f32(coarse);
  std::vector<double> rows =
      TestBuffer::random("rows", indices.size() * n, dt).map_f32(coarse).values();
  rows.front() = infinity;
  rows.back() = NAN;  // Of a row that is left out.
  std::vector<double> want = table.values();
  for_each_named(indices, n, [&](std::size_t from, std::size_t to) { want[to] += rows[from]; });
  return test_of(scatter_plan(current_device(), dt, index_dt, {test_rows, n}, indices.size()),
                 {TestBuffer::from_values("rows", rows, dt),
                  TestBuffer::from_values("indices", indices, index_dt), table},
                 {TestBuffer::from_values("table", want, dt)})
      .tolerance(0);
}

BenchSetup index_bench(decltype(&gather_plan) planner, DType dt) {
  const std::size_t rows = current_device().is_gpu ? 16384 : 512;
  std::vector<double> indices = random_values("indices", rows, 0, static_cast<double>(rows - 1));
  for (double& index : indices) index = std::round(index);
  std::vector<std::uint8_t> bytes(rows * size_of(u32));
  TestBuffer::from_values("indices", indices, u32)
      .copy_to(std::as_writable_bytes(std::span(bytes)));
  return bench_of(planner(current_device(), dt, u32, {rows, 4096}, rows),
                  {BenchBuffer::from_vec("indices", bytes, u32)});
}

}  // namespace

IRON_TEST("index/gather", f32, bf16) { return gather_test(dt, i32, 4096 + 8); }
IRON_TEST("index/gather/ragged", f16) { return gather_test(dt, u32, 67); }
IRON_TEST("index/gather/one", f32) { return gather_test(dt, i64, 1); }
IRON_TEST("index/scatter_add", f32, bf16) { return scatter_test(dt, i32, 257); }
IRON_TEST("index/scatter_add/short", f16) { return scatter_test(dt, u32, 13); }
IRON_TEST("index/scatter_add/one", f32) { return scatter_test(dt, i64, 1); }

IRON_BENCH("index/gather", bf16) { return index_bench(gather_plan, dt); }
IRON_BENCH("index/scatter_add", f32) { return index_bench(scatter_plan, dt); }

#endif
