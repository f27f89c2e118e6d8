#include <iron/kernels/transpose.h>

#include <algorithm>
#include <bit>

#include "plan/run.h"
#include "plan/runs.h"
#include "plan/setups.h"

using namespace iron;
using namespace iron::kernels;

namespace {

// The tile that a group moves. Neighbouring groups go along the input.
class TilePlace {
 public:
  TilePlace(const Value<u32>& rows, const Value<u32>& columns, unsigned height, unsigned width)
      : rows_(rows), columns_(columns) {
    const auto down = (rows + (height - 1)) / height;
    const auto across = (columns + (width - 1)) / width;
    left_ = group_id<0>() % across * width;
    top_ = group_id<0>() / across % down * height;
    matrix_ = group_id<0>() / down / across * rows * columns;
  }

  Value<boolean> has(const Value<u32>& row, const Value<u32>& column) const {
    return (top_ + row < rows_) & (left_ + column < columns_);
  }
  Value<u32> source(const Value<u32>& row, const Value<u32>& column) const {
    return matrix_ + ((top_ + row) * columns_) + left_ + column;
  }
  Value<u32> destination(const Value<u32>& row, const Value<u32>& column) const {
    return matrix_ + ((left_ + column) * rows_) + top_ + row;
  }

 private:
  Value<u32> rows_;
  Value<u32> columns_;
  Value<u32> top_;
  Value<u32> left_;
  Value<u32> matrix_;
};

constexpr unsigned strip = 16;  // The most lanes that a CPU's vector has.

}  // namespace

// For a GPU. Runs of `run_width` must divide the rows of both matrices.
IRON_KERNEL(transpose_tiles, Tensor<T> x, Tensor<T> out, Scalar<u32> rows, Scalar<u32> columns,
            Constant<u32> tile_height, Constant<u32> tile_width, Constant<u32> run_width,
            Constant<u32> threads) {
  const unsigned height = tile_height.value_or(64);
  const unsigned width = tile_width.value_or(64);
  const unsigned run = run_width.value_or(1);
  const unsigned step = threads.value_or(256) * run;
  require(group_size<0>() * run == step, "the group must have `threads` threads");
  const TilePlace place(rows, columns, height, width);

  // Each band of `run` rows has its runs in another order, which spreads a column over the banks.
  const auto tile = shared<T>(std::size_t{height} * width);
  const auto slot = [&](const Value<u32>& row, const Value<u32>& column) {
    return (row * width) + (column ^ (row / run * run % width));
  };

  std::vector<Run<T>> runs;
  for (unsigned done = 0; done < height * width; done += step) {
    const auto at = (local_id<0>() * run) + done;
    runs.push_back(
        read_run(x[place.source(at / width, at % width)], run, place.has(at / width, at % width)));
  }
  for (unsigned done = 0; done < height * width; done += step) {
    const auto at = (local_id<0>() * run) + done;
    write_run(tile[slot(at / width, at % width)], runs[done / step]);
  }
  barrier();
  for (unsigned done = 0; done < height * width; done += step) {
    const auto at = (local_id<0>() * run) + done;
    const auto row = at % height;
    const auto column = at / height;
    Run<T> values;
    for (unsigned k = 0; k < run; ++k)
      values.push_back(load(tile[slot(row, column) + (k * width)]));
    IRON_IF(place.has(row, column)) {
      write_run(out[place.destination(row, column)], values);
    }
  }
}

// For a CPU, where threads that each load a row of a dense strip get it by shuffling vectors.
IRON_KERNEL(transpose_strips, Tensor<T> x, Tensor<T> out, Scalar<u32> rows, Scalar<u32> columns,
            Constant<u32> tile_side) {
  const unsigned side = tile_side.value_or(32);
  require(group_size<0>() == strip, "the group must be as wide as a strip");
  const TilePlace place(rows, columns, side, side);
  const auto lane = local_id<0>();
  const auto strips = shared<T>(std::size_t{side} * side);
  for (const auto at : range(0, side * side / strip)) {
    const auto row = at / (side / strip);
    const auto left = at % (side / strip) * strip;
    store(strips[(left * side) + (row * strip) + lane],
          load(x[place.source(row, left + lane)], place.has(row, left + lane)));
  }
  barrier();
  for (const auto at : range(0, side * side / strip, strip)) {
    const auto row = (at % side) + lane;
    const auto left = at / side * strip;
    const auto values = load<strip>(strips[(at + lane) * strip]);
    for (unsigned k = 0; k < strip; ++k)
      store(out[place.destination(row, left + k)], values[k], place.has(row, left + k));
  }
}

namespace {

// A tile is square, unless the matrix is too thin for that.
Constants tile_choices(DType dt, std::size_t rows, std::size_t columns) {
  const std::size_t run =
      rows % widest_run(dt) == 0 && columns % widest_run(dt) == 0 ? widest_run(dt) : 1;
  const std::size_t area = run == 1 ? 4096 : 2048 * run;
  const std::size_t side = run == 1 ? 64 : 128;
  const std::size_t height =
      std::min(std::bit_ceil(rows), area / std::min(std::bit_ceil(columns), side));
  const std::size_t width = std::min(std::bit_ceil(columns), area / height);
  const std::size_t runs = height * width / run;
  const std::size_t threads =
      std::max(std::min<std::size_t>(runs, simd_size), runs / (run == 1 ? 16 : 4));
  return {{"tile_height", height}, {"tile_width", width}, {"run_width", run}, {"threads", threads}};
}

Plan transpose_plan(const DeviceInfo& device, DType dt, const Shape& shape) {
  require_dtype("x", dt);
  require_rank("x", shape, 2);
  const std::size_t rows = shape[-2];
  const std::size_t columns = shape[-1];
  Plan plan;
  plan.input("x", shape, dt);
  plan.output("out", shape.with(-2, columns).with(-1, rows), dt);
  if (shape.volume() == 0) return plan;

  const auto tiles = [&](std::size_t height, std::size_t width) {
    return shape.volume() / (rows * columns) * ceil_div(rows, height) * ceil_div(columns, width);
  };
  if (is_cpu(device)) {
    const std::size_t side = std::min(rows, columns) <= strip ? strip : 128;
    plan.launch(transpose_strips::kernel_ir_for(dt), Grid::groups(tiles(side, side), strip),
                {"x", "out", rows, columns}, {{"tile_side", side}});
    return plan;
  }
  const Constants choices = tile_choices(dt, rows, columns);
  plan.launch(
      transpose_tiles::kernel_ir_for(dt),
      Grid::groups(tiles(choices["tile_height"], choices["tile_width"]), choices["threads"]),
      {"x", "out", rows, columns}, choices);
  return plan;
}

}  // namespace

void kernels::transpose(const Queue& queue, const TensorView& x, const TensorView& out) {
  run(queue, "transpose", {{"x", x}, {"out", out}}, transpose_plan, x.dtype(), x.shape());
}

#ifndef IRON_KERNELS_LIBRARY

static TestSetup transpose_test(std::size_t batch, std::size_t rows, std::size_t columns,
                                DType dt) {
  std::vector<double> values = TestBuffer::random("x", batch * rows * columns, dt).values();
  values.back() = -infinity;
  values[values.size() / 2] = NAN;
  std::vector<double> want(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t matrix = i - (i % (rows * columns));
    want[matrix + (i % columns * rows) + (i / columns % rows)] = values[i];
  }
  return test_of(transpose_plan(current_device(), dt, {batch, rows, columns}),
                 {TestBuffer::from_values("x", values, dt)},
                 {TestBuffer::from_values("out", want, dt)})
      .tolerance(0);
}

IRON_TEST("layout/transpose", f32, f16, bf16) { return transpose_test(2, 264, 136, dt); }
IRON_TEST("layout/transpose/ragged", f32, bf16) { return transpose_test(3, 129, 67, dt); }
IRON_TEST("layout/transpose/tall", f32) { return transpose_test(1, 2053, 3, dt); }
IRON_TEST("layout/transpose/flat", bf16) { return transpose_test(2, 8, 2056, dt); }
IRON_TEST("layout/transpose/one", f32) { return transpose_test(3, 1, 1, dt); }

IRON_BENCH("layout/transpose", f32, bf16) {
  const std::size_t side = current_device().is_gpu ? 8192 : 2048;
  return bench_of(transpose_plan(current_device(), dt, {side, side}));
}

#endif
