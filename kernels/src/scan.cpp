// Running sums along rows, in one pass over memory.
//
// A group sums one tile of a row. What comes before its tile it learns from a tree of totals, 32
// children to a node, that the groups fill as they go. It adds the same nodes in the same order
// whatever the schedule, so results repeat to the bit and errors grow with the log of the length.
//
// Apple's GPUs do not promise that a group goes on running while another waits for it. There the
// tiles' totals are summed by earlier launches, which reads the input twice.
#include <iron/kernels/scan.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "oracles.h"
#include "plan/run.h"
#include "plan/runs.h"
#include "plan/setups.h"

using namespace iron;
using namespace iron::kernels;

namespace {

constexpr unsigned bits_per_level = 5;

// A node is one word, so that a relaxed atomic carries both the total and the news that it is
// there. Zero means not yet, and the one NaN that would be stored as zero becomes another.
Value<u32> to_node(const Value<f32>& total) { return max(~bit_cast<u32>(total), 1); }
Value<f32> from_node(const Value<u32>& node) { return bit_cast<f32>(~node); }

// Publishes a tile's total and returns the sum of the tiles before it. One SIMD-group calls this.
// The row's tree starts at `first`, with the leaves.
Value<f32> look_back(const Array<u32>& tree, Value<u32> first, const Value<u32>& tiles,
                     const Value<u32>& tile, Value<f32> total, unsigned levels) {
  const auto lane = lane_id();
  std::vector<Value<u32>> own(levels);
  std::vector<Value<u32>> sibling(levels);
  std::vector<Value<u32>> found(levels);
  for (unsigned level = 0; level < levels; ++level) {
    const auto node = tile >> (level * bits_per_level);
    const auto elders = node % simd_size;
    own[level] = first + node;
    sibling[level] = own[level] - elders + lane;
    found[level] = select(lane < elders, 0U, to_node(0.0f));
    first += tiles >> (level * bits_per_level);
  }

  Value<f32> before;
  for (unsigned level = 0; level < levels; ++level) {
    // A node's last tile publishes it before waiting on that level, or the waits would form a
    // chain.
    const auto below = (1U << (level * bits_per_level)) - 1;
    IRON_IF((lane == 0) & ((tile & below) == below)) {
      atomic_store(tree[own[level]], to_node(before + total));
    }
    IRON_WHILE (found[level] == 0) {
      for (unsigned above = level; above < levels; ++above) {
        IRON_IF(found[above] == 0) {
          found[above] = atomic_load(tree[sibling[above]]);
        }
      }
    }
    before += simd_sum(from_node(found[level]));
  }
  return before;
}

// Tiles are taken in the order that groups start, so a group only waits for ones that are running.
Value<u32> take_ticket(const Array<u32>& tree) {
  Value<u32> ticket;
  IRON_IF(local_id() == 0) {
    ticket = atomic_add(tree[0], 1);
  }
  return group_max(ticket);
}

// Writes the running sums of the `ticket`-th tile. One SIMD-group calls `sum_before(row, tile,
// total)`.
template <DType T>
void scan_tile(const Array<T>& x, const Array<T>& out, const Value<u32>& n, const Value<u32>& tiles,
               const Value<u32>& ticket, unsigned simd_count, unsigned run_count,
               const auto& sum_before) {
  constexpr unsigned width = widest_run(T);
  constexpr unsigned stride = simd_size * width;

  const auto row = ticket / tiles;
  const auto tile = ticket - (row * tiles);
  const auto start = ((tile * simd_count) + simd_id()) * (run_count * stride);
  const auto column = start + (lane_id() * width);
  const auto first = (row * n) + column;
  const auto is_whole = start + (run_count * stride) <= n;

  // A tile waits for the ones before it in shared memory, where more fit than in registers as f32.
  // A thread reads back only what it put there itself.
  const auto stash = shared<T>(std::size_t{simd_count} * run_count * stride);
  const auto slot = [&](const Value<u32>& at) {
    return stash[(simd_id() * (run_count * stride)) + at + (lane_id() * width)];
  };
  IRON_IF(is_whole) {
    std::vector<Run<T>> loaded;
    for (unsigned run = 0; run < run_count; ++run)
      loaded.push_back(read_run(x[first + (run * stride)], width));
    for (unsigned run = 0; run < run_count; ++run) write_run(slot(run * stride), loaded[run]);
  } IRON_ELSE {
    // Written out, this rare case would cost every tile its registers.
    for (const auto place : range(column, column + (run_count * stride), stride)) {
      Run<T> values;
      for (unsigned k = 0; k < width; ++k)
        values.push_back(load(x[(row * n) + place + k], place + k < n));
      write_run(slot(place - column), values);
    }
  }
  const auto sums_within = [&](unsigned run) {
    Run<> sums = cast_run<f32>(read_run(slot(run * stride), width));
    for (unsigned k = 1; k < width; ++k) sums[k] += sums[k - 1];
    return sums;
  };

  Value<f32> own_total;
  for (unsigned run = 0; run < run_count; ++run) own_total += sums_within(run).back();
  const auto totals = shared<f32>(simd_size);
  const auto offsets = shared<f32>(simd_size);
  store(totals[simd_id()], simd_sum(own_total), lane_id() == 0);
  barrier();
  IRON_IF(simd_id() == 0) {
    const auto total = load(totals[lane_id()], lane_id() < simd_count);
    store(offsets[lane_id()],
          simd_prefix_exclusive_sum(total) + sum_before(row, tile, simd_sum(total)));
  }
  barrier();
  const auto offset = load(offsets[simd_id()]);

  Value<f32> runs_before;
  for (unsigned run = 0; run < run_count; ++run) {
    Run<> sums = sums_within(run);
    const auto lanes_before = simd_prefix_exclusive_sum(sums.back());
    const auto earlier = offset + (runs_before + lanes_before);
    runs_before += simd_broadcast(lanes_before + sums.back(), simd_size - 1);
    for (auto& sum : sums) sum += earlier;
    const unsigned at = run * stride;
    IRON_IF(is_whole) {
      write_run(out[first + at], sums);
    } IRON_ELSE {
      for (unsigned k = 0; k < width; ++k)
        store(out[first + (at + k)], cast<T>(sums[k]), column + (at + k) < n);
    }
  }
}

}  // namespace

// `tree` starts as zeros: a count of the tiles taken, and then twice `tiles` nodes for each row.
IRON_KERNEL(cumsum_tiles, Tensor<T> x, Tensor<T> out, Tensor<u32> tree, Scalar<u32> n,
            Scalar<u32> tiles, Constant<u32> simds, Constant<u32> runs, Constant<u32> levels) {
  const unsigned simd_count = simds.value_or(8);
  const unsigned level_count = levels.value_or(0);
  require(group_size() == simd_count * simd_size, "the group must have `simds` SIMD-groups");
  const auto ticket = level_count == 0 ? group_id() : take_ticket(tree);
  scan_tile<T>(x, out, n, tiles, ticket, simd_count, runs.value_or(2),
               [&](const Value<u32>& row, const Value<u32>& tile, const Value<f32>& total) {
                 return look_back(tree, 1 + (2 * row * tiles), tiles, tile, total, level_count);
               });
}

IRON_KERNEL(cumsum_tile_totals, Tensor<T> x, Tensor<f32> totals, Scalar<u32> n, Scalar<u32> tiles,
            Scalar<u32> length) {
  const auto row = group_id() / tiles;
  const auto start = (group_id() - (row * tiles)) * length;
  Value<f32> total;
  for (const auto i : range(local_id(), min(length, n - start), group_size()))
    total += cast<f32>(load(x[(row * n) + start + i]));
  store(totals[group_id()], group_sum(total), local_id() == 0);
}

// `sums` has the running sums of each row's tile totals.
IRON_KERNEL(cumsum_from_totals, Tensor<T> x, Tensor<T> out, Tensor<f32> sums, Scalar<u32> n,
            Scalar<u32> tiles, Constant<u32> simds, Constant<u32> runs) {
  const unsigned simd_count = simds.value_or(8);
  require(group_size() == simd_count * simd_size, "the group must have `simds` SIMD-groups");
  scan_tile<T>(x, out, n, tiles, group_id(), simd_count, runs.value_or(2),
               [&](const Value<u32>& /*row*/, const Value<u32>& tile, const Value<f32>& /*total*/) {
                 return load(sums[group_id() - 1], tile > 0);
               });
}

namespace {

Constants cumsum_choices(const DeviceInfo& device, DType dt, std::size_t n) {
  const std::size_t simd_runs = ceil_div(n, std::size_t{simd_size} * widest_run(dt));
  if (simd_runs <= 1) return {{"simds", 1}, {"runs", 1}};
  if (simd_runs <= 32) return {{"simds", std::bit_ceil(ceil_div(simd_runs, 4))}, {"runs", 4}};
  // Tiles that wait for each other need more loads in flight. Eight runs take over 32 KiB.
  return {{"simds", 8}, {"runs", device.shared_bytes > 32 << 10 ? 8 : 6}};
}

std::size_t tile_length(const Constants& choices, DType dt) {
  return choices["simds"] * simd_size * choices["runs"] * widest_run(dt);
}

void add_single_pass(Plan& plan, const char* x, const char* out, DType dt, std::size_t rows,
                     std::size_t n, const Constants& choices) {
  const std::size_t tiles = ceil_div(n, tile_length(choices, dt));
  const std::size_t groups = rows * tiles;
  const std::size_t levels =
      ceil_div(static_cast<unsigned>(std::bit_width(tiles - 1)), bits_per_level);
  if (levels > 0) plan.zeroed_scratch("tree", 1 + (2 * groups), u32);
  plan.launch(cumsum_tiles::kernel_ir_for(dt), Grid::groups(groups, choices["simds"] * simd_size),
              {x, out, levels > 0 ? "tree" : Plan::Binding(), n, tiles},
              {{"simds", choices["simds"]}, {"runs", choices["runs"]}, {"levels", levels}});
}

// No group waits for another: in a single pass over rows of one tile there is nothing to wait for.
void add_reduce_then_scan(Plan& plan, const std::string& x, const std::string& out, DType dt,
                          std::size_t rows, std::size_t n, const Constants& choices) {
  const std::size_t length = tile_length(choices, dt);
  const std::size_t tiles = ceil_div(n, length);
  if (tiles == 1) return add_single_pass(plan, x.c_str(), out.c_str(), dt, rows, n, choices);
  const std::string totals = x + "_totals";
  const std::string sums = x + "_sums";
  plan.scratch(totals.c_str(), rows * tiles, f32);
  plan.scratch(sums.c_str(), rows * tiles, f32);
  const Grid grid = Grid::groups(rows * tiles, choices["simds"] * simd_size);
  plan.launch(cumsum_tile_totals::kernel_ir_for(dt), grid,
              {x.c_str(), totals.c_str(), n, tiles, length});
  add_reduce_then_scan(plan, totals, sums, f32, rows, tiles, choices);
  plan.launch(cumsum_from_totals::kernel_ir_for(dt), grid,
              {x.c_str(), out.c_str(), sums.c_str(), n, tiles}, choices);
}

Plan chosen_plan(const DeviceInfo& device, DType dt, const Shape& shape, const Constants& choices) {
  Plan plan;
  plan.input("x", shape, dt);
  plan.output("out", shape, dt);
  plan.allow_in_place("x");
  if (shape.volume() == 0) return plan;
  const std::size_t n = shape[-1];
  if (device.name == "metal") {
    add_reduce_then_scan(plan, "x", "out", dt, shape.volume() / n, n, choices);
  } else {
    add_single_pass(plan, "x", "out", dt, shape.volume() / n, n, choices);
  }
  return plan;
}

Plan cumsum_plan(const DeviceInfo& device, DType dt, const Shape& shape) {
  require_dtype("x", dt);
  require_rank("x", shape, 1);
  return chosen_plan(device, dt, shape, cumsum_choices(device, dt, shape[-1]));
}

}  // namespace

void kernels::cumsum(const Queue& queue, const TensorView& x, const TensorView& out) {
  run(queue, "cumsum", {{"x", x}, {"out", out}}, cumsum_plan, x.dtype(), x.shape());
}

#ifndef IRON_KERNELS_LIBRARY

static TestSetup cumsum_test(const TestBuffer& x, std::size_t n, const Constants& choices,
                             const DeviceInfo& device = current_device()) {
  std::vector<double> want = x.values();
  for (std::size_t i = 0; i < want.size(); ++i) want[i] += i % n == 0 ? 0 : want[i - 1];
  return test_of(chosen_plan(device, x.dtype(), {x.size() / n, n}, choices), {x},
                 {TestBuffer::from_values("out", want, x.dtype())});
}

static TestSetup cumsum_test(const TestBuffer& x, std::size_t n) {
  return cumsum_test(x, n, cumsum_choices(current_device(), x.dtype(), n));
}

// Every sum of these is exact in f32, so one element that is lost or counted twice shows.
static TestBuffer small_integers(std::size_t count, DType dt) {
  return TestBuffer::random("x", count, dt).map_f32([](float x) { return std::rint(2 * x); });
}

static TestSetup exact_test(std::size_t rows, std::size_t n, DType dt) {
  return cumsum_test(small_integers(rows * n, dt), n).tolerance(0);
}

static std::size_t longest_tile(DType dt) {
  return tile_length(cumsum_choices(current_device(), dt, max_grid_size), dt);
}

// The terms are positive, so a sum errs by one rounding of itself for each addition that a term
// passes through: up to 15 in and among its thread's runs, 6 among lanes, 5 among SIMD-groups, 6 in
// the tree and 3 to join those. The oracle's answer is rounded too.
IRON_TEST("scan/cumsum", f32, f16, bf16) {
  constexpr std::size_t n = 50021;
  const auto x = TestBuffer::random("x", 2 * n, dt).map_f32(std::abs);
  return cumsum_test(x, n).tolerance(36 * f32_rounding, 0);
}

IRON_TEST("scan/cumsum/one", f32) { return exact_test(3, 1, dt); }
IRON_TEST("scan/cumsum/short rows", f32, bf16) { return exact_test(5, 127, dt); }
IRON_TEST("scan/cumsum/one tile", f32) { return exact_test(3, longest_tile(dt), dt); }
IRON_TEST("scan/cumsum/one past", f32, f16, bf16) {
  return exact_test(3, longest_tile(dt) + 1, dt);
}

// On CUDA there are more tiles than can run at once.
IRON_TEST("scan/cumsum/many tiles", f32) {
  return exact_test(1, ((current_device().name == "cuda" ? 1057 : 33) * longest_tile(dt)) + 1, dt);
}

// The least tile reaches a third level of the tree with little data.
IRON_TEST("scan/cumsum/three levels", f32) {
  const Constants least{{"simds", 1}, {"runs", 1}};
  const std::size_t n = ((1024 + 32 + 1) * tile_length(least, dt)) + 1;
  return cumsum_test(small_integers(2 * n, dt), n, least).tolerance(0);
}

// Runs the plan for `metal` on this device.
static TestSetup test_of_metals_plan(std::size_t rows, std::size_t n, DType dt,
                                     const Constants& choices) {
  DeviceInfo metal = current_device();
  metal.name = "metal";
  const Plan plan = chosen_plan(metal, dt, {rows, n}, choices);
  for (const Plan::Launch& launch : plan.launches()) {
    if (launch.constants.find("levels") != nullptr && launch.constants["levels"] > 0)
      refuse("this plan has groups wait for each other");
  }
  return cumsum_test(small_integers(rows * n, dt), n, choices, metal).tolerance(0);
}

IRON_TEST("scan/cumsum/no waiting", f32, f16, bf16) {
  return test_of_metals_plan(3, (2 * longest_tile(dt)) + 5, dt,
                             cumsum_choices(current_device(), dt, max_grid_size));
}

// With the least tile, the totals themselves take two tiles.
IRON_TEST("scan/cumsum/no waiting/three levels", f32) {
  const Constants least{{"simds", 1}, {"runs", 1}};
  const std::size_t tile = tile_length(least, dt);
  return test_of_metals_plan(2, (tile * (tile + 1)) + 1, dt, least);
}

IRON_TEST("scan/cumsum/extremes", f32, f16, bf16) {
  const std::size_t tile = longest_tile(dt);
  const std::size_t n = (2 * tile) + 5;
  std::vector<double> x = small_integers(3 * n, dt).values();
  x[77] = infinity;
  x[tile + 130] = -infinity;
  x[n + tile - 1] = std::bit_cast<float>(~0U);  // The NaN that a node cannot hold.
  return cumsum_test(TestBuffer::from_values("x", x, dt), n).tolerance(0);
}

IRON_BENCH("scan/cumsum", f32, f16, bf16) {
  return bench_of(cumsum_plan(current_device(), dt, current_device().is_gpu ? 64 << 20 : 16 << 20));
}

IRON_BENCH("scan/cumsum_rows", f32, bf16) {
  return bench_of(
      cumsum_plan(current_device(), dt, {current_device().is_gpu ? 16384 : 4096, 4096}));
}

#endif
