// Products of matrices: plain, batched and transposed.
#include <iron/kernels/matmul.h>

#include <utility>

#include "plan/run.h"
#include "plan/tuned.h"
#include "products/layer_steps.h"
#include "products/padded_rows.h"
#include "products/product_tile.h"
#include "products/split_product.h"
#include "streaming.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// A stride is the distance between an operand's stored rows, and a step that between its matrices.
IRON_KERNEL(matmul_tiles, Tensor<T> a, Tensor<T> b, Tensor<T> out, Scalar<u32> m, Scalar<u32> n,
            Scalar<u32> k, Scalar<u32> a_stride, Scalar<u32> a_step, Scalar<u32> b_stride,
            Scalar<u32> b_step, Scalar<u32> first_y, Scalar<u32> first_z, Constant<u32> tile_height,
            Constant<u32> tile_width, Constant<u32> tile_depth, Constant<boolean> transpose_a,
            Constant<boolean> transpose_b, Constant<boolean> tf32,
            Constant<boolean> tile_transposed, Constant<boolean> streams_b) {
  const unsigned height = tile_height.value_or(128);
  const unsigned width = tile_width.value_or(128);
  const unsigned depth = tile_depth.value_or(16);
  const Precision precision = tf32.value_or(false) ? Precision::tf32 : Precision::full;
  const auto row = group_id<0>() * height;
  const auto column = (first_y + group_id<1>()) * width;
  const auto matrix = first_z + group_id<2>();
  const View left = transpose_a.value_or(false)
                        ? transpose(View(a[matrix * a_step], k, m, a_stride))
                        : View(a[matrix * a_step], m, k, a_stride);
  const View right = transpose_b.value_or(false)
                         ? transpose(View(b[matrix * b_step], n, k, b_stride))
                         : View(b[matrix * b_step], k, n, b_stride);
  const auto right_tile = [&](const Value<u32>& i) {
    return load_tile(right(i, column), {depth, width}, streams_b.value_or(false));
  };

  if (tile_transposed.value_or(false)) {
    ProductSum sum({tile_height, tile_width, tile_depth, tile_transposed});
    for (const auto i : range(0, k, depth))
      sum.add(load(left(row, i), {height, depth}), right_tile(i), precision);
    return store(View(out[matrix * m * n], m, n)(row, column), cast<T>(sum.total()));
  }
  Tile<f32> sum({height, width});
  for (const auto i : range(0, k, depth))
    sum += dot(load(left(row, i), {height, depth}), right_tile(i), precision);
  store(View(out[matrix * m * n], m, n)(row, column), cast<T>(sum));
}

namespace {

// A padded copy pays if the product outlasts a launch, and uses each element `uses` times.
bool is_worth_padding(const DeviceInfo& device, std::size_t elements, std::size_t uses) {
  return !is_cpu(device) && uses >= 128 && elements * uses >= std::size_t{device.processors} << 20;
}

bool has_stored_rows(const Layout& layout) { return has_matrices(layout, 2); }

bool suits_product(const Layout& layout) {
  return has_stored_rows(layout) || has_stored_rows(layout.transposed(-1, -2));
}

StoredOperand stored(Plan& plan, const char* name, const char* copy_name, bool is_transposed,
                     bool may_pad) {
  Layout layout = plan.take_as_stored(name, suits_product);
  if (!layout.is_packed() && !has_stored_rows(layout)) {
    layout = layout.transposed(-1, -2);
    is_transposed = !is_transposed;
  }
  const std::size_t columns = layout.shape[-1];
  if (!layout.is_packed()) {
    // Matrices of one row each can still be the rows of a tall one.
    const std::size_t step = layout.outer_stride(2).value_or(0);
    const bool is_step_a_stride = step >= columns && std::in_range<std::int32_t>(step);
    return {name, layout.stride_or(-2, is_step_a_stride ? step : columns), step, is_transposed};
  }

  const std::size_t step_rows = layout.shape.rank() > 2 ? layout.shape[-2] : 0;
  const StoredRows rows =
      may_pad ? pad_rows(plan, name, copy_name, columns) : StoredRows{name, columns};
  return {rows.name, rows.stride, step_rows * rows.stride, is_transposed};
}

Shape batch_of(const Shape& shape) { return shape.without(-1).without(-1); }

ProductSizes sizes_of(const Shape& a, const Shape& b, MatmulOptions options) {
  require_rank("a", a, 2);
  require_rank("b", b, 2);
  const std::string shapes = "a has the shape " + to_string(a) + " and b " + to_string(b);
  const std::size_t k = a[options.transpose_a ? -2 : -1];
  if (const std::size_t other = b[options.transpose_b ? -1 : -2]; other != k) {
    refuse(shapes + ", so the axes to sum over have " + std::to_string(k) + " and " +
           std::to_string(other) + " elements");
  }
  if (a.rank() > 2 && b.rank() > 2 && batch_of(a) != batch_of(b))
    refuse(shapes + ": their leading axes do not broadcast");
  return {batch_of(a.rank() > 2 ? a : b).volume(), a[options.transpose_a ? -1 : -2],
          b[options.transpose_b ? -2 : -1], k};
}

// Rows that TMA cannot take pass through a producer's registers. A few rows of `a` then wait only
// for that, so small steps are best, which let several groups share a multiprocessor.
Constants usual_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                        bool is_b_aligned) {
  constexpr std::size_t width = 128;
  if (is_b_aligned || !is_hopper(device) || dt == f32 || !sizes.is_stored_along_n ||
      sizes.m >= 128 || sizes.n < width * device.processors)
    return product_choices(device, dt, sizes);
  return {{"tile_height", ceil_div(sizes.m, 16) * 16},
          {"tile_width", width},
          {"tile_depth", 32},
          {"group", 256}};
}

Choice matmul_choices(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                      MatmulOptions options, bool is_b_aligned) {
  Tuning tuning(matmul_tiles::kernel_ir_for(dt), {sizes.batch, sizes.m, sizes.n, sizes.k});
  if (is_cpu(device)) {
    tuning.vary("tile_height", {64, 128, 256, 512, 1024})
        .vary("tile_width", {64, 128, 192, 256, 384, 512})
        .vary("tile_depth", {64, 128, 192, 256, 384, 512})
        .vary_group({simd_size})
        .where([](const Constants& c) {
          return c["tile_height"] * std::max(c["tile_width"], c["tile_depth"]) <= 1 << 18;
        });
  } else {
    tuning.vary("tile_height", {32, 64, 128, 192, 256})
        .vary("tile_width", {32, 64, 96, 128, 160, 192, 256})
        .vary("tile_depth", {64 / size_of(dt), 128 / size_of(dt), 256 / size_of(dt)})
        .vary_group({128, 256, 512})
        .where([dt, room = device.shared_bytes](const Constants& c) {
          const auto sums = c["tile_height"] * c["tile_width"] / c["group"];
          const auto step_bytes =
              (c["tile_height"] + c["tile_width"]) * c["tile_depth"] * size_of(dt);
          return sums >= 16 && sums <= (c["group"] < 512 ? 192U : 64U) && 2 * step_bytes <= room;
        });
  }
  const Constants usual = usual_choices(device, dt, sizes, is_b_aligned);
  Constants defaults = tile_sides(usual);
  defaults.set("group", usual["group"]);
  const std::string variant = std::string(options.transpose_a ? "T" : "N") +
                              (options.transpose_b ? "T" : "N") +
                              (options.allow_tf32 ? " tf32" : "");
  return tuned(tuning.defaults(defaults).variant(variant).reach(2), device);
}

Plan matmul_plan(const DeviceInfo& device, const Layouts& layouts, DType dt, const Shape& a,
                 const Shape& b, MatmulOptions options) {
  require_dtype("a", dt);
  ProductSizes sizes = sizes_of(a, b, options);
  const Shape out = (a.rank() > 2 ? a : b).with(-2, sizes.m).with(-1, sizes.n);
  Plan plan(layouts);
  plan.input("a", a, dt);
  plan.input("b", b, dt);
  plan.output("out", out, dt);
  if (out.volume() == 0) return plan;

  const auto may_pad = [&](const Shape& shape, std::size_t other_side) {
    return is_worth_padding(device, shape.volume(),
                            other_side * (shape.rank() > 2 ? 1 : sizes.batch));
  };
  const StoredOperand left =
      stored(plan, "a", "padded_a", options.transpose_a, may_pad(a, sizes.n));
  const StoredOperand right =
      stored(plan, "b", "padded_b", options.transpose_b, may_pad(b, sizes.m));
  options.transpose_a = left.is_transposed;
  options.transpose_b = right.is_transposed;
  // Matrices that share `b` are the rows of one tall matrix, which wastes less of each tile.
  if (right.step == 0 && !options.transpose_a && left.step == sizes.m * left.stride)
    sizes = {1, sizes.batch * sizes.m, sizes.n, sizes.k};
  sizes.is_stored_along_m = left.is_transposed;
  sizes.is_stored_along_n = !right.is_transposed;

  // A layer has quicker ways for a few rows.
  const bool is_layer = sizes.batch == 1 && options.transpose_b && right.stride == sizes.k &&
                        !options.transpose_a && (left.stride == sizes.k || sizes.m == 1);
  if (is_layer && !is_cpu(device) && (sizes.m == 1 || count_folds(device, dt, sizes, 1) > 1)) {
    add_layer(plan, device, {left.name, sizes.k, right.name, sizes}, {}, 0);
    return plan;
  }

  if (const auto choices = split_choices(device, dt, sizes)) {
    add_split_product(plan, left, right, sizes, *choices);
    return plan;
  }

  options.allow_tf32 = options.allow_tf32 && dt == f32;
  const bool is_b_aligned = right.stride * size_of(dt) % 16 == 0;
  const Choice choices = matmul_choices(device, dt, sizes, options, is_b_aligned);
  const std::size_t x = ceil_div(sizes.m, choices["tile_height"]);
  in_parts(sizes.batch, [&](std::size_t first_z, std::size_t z) {
    in_parts(ceil_div(sizes.n, choices["tile_width"]), [&](std::size_t first_y, std::size_t y) {
      plan.launch(matmul_tiles::kernel_ir_for(dt), Grid::groups({x, y, z}, choices["group"]),
                  {left.name, right.name, "out", sizes.m, sizes.n, sizes.k, left.stride, left.step,
                   right.stride, right.step, first_y, first_z},
                  {{"tile_height", choices["tile_height"]},
                   {"tile_width", choices["tile_width"]},
                   {"tile_depth", choices["tile_depth"]},
                   {"transpose_a", options.transpose_a},
                   {"transpose_b", options.transpose_b},
                   {"tf32", options.allow_tf32},
                   {"tile_transposed", is_summed_transposed(device, choices)},
                   {"streams_b", streams_right(device, sizes, bits_of(dt), choices)}});
    });
  });
  return plan;
}

// Returns an operand with the leading axes of both, if it needs them and they broadcast.
TensorView with_batch_of(const TensorView& other, const TensorView& operand) {
  const Shape& own = operand.shape();
  if (own.rank() <= 2 || other.shape().rank() <= 2) return operand;
  const auto both = broadcast_shape(own, other.shape().with(-2, 1).with(-1, 1));
  return both && *both != own ? operand.broadcast_to(*both) : operand;
}

}  // namespace

void kernels::matmul(const Queue& queue, const TensorView& a, const TensorView& b,
                     const TensorView& out, const MatmulOptions& options) {
  const TensorView left = with_batch_of(b, a);
  const TensorView right = with_batch_of(a, b);
  run_strided(queue, "matmul", {{"a", left}, {"b", right}, {"out", out}}, matmul_plan, a.dtype(),
              left.shape(), right.shape(), options);
}

#ifndef IRON_KERNELS_LIBRARY

#include "oracles.h"
#include "products/oracle.h"

static TestSetup gemm_test(const Shape& a_shape, const Shape& b_shape, MatmulOptions options,
                           const TestBuffer& a, const TestBuffer& b, const Layouts& layouts = {},
                           unsigned processors = 1) {
  const ProductSizes sizes = sizes_of(a_shape, b_shape, options);
  const std::vector<double> left = a.values();
  const std::vector<double> right = b.values();
  const auto term = [&, m = sizes.m, n = sizes.n, k = sizes.k](std::size_t element, std::size_t i) {
    const std::size_t matrix = element / (m * n);
    const std::size_t row = element / n % m;
    const std::size_t column = element % n;
    return left[(a_shape.rank() > 2 ? matrix * m * k : 0) +
                (options.transpose_a ? (i * m) + row : (row * k) + i)] *
           right[(b_shape.rank() > 2 ? matrix * k * n : 0) +
                 (options.transpose_b ? (column * k) + i : (i * n) + column)];
  };
  // tf32 may cut 2^-10 off each factor.
  return sums_test(
      matmul_plan(device_with(processors), layouts, a.dtype(), a_shape, b_shape, options), {a, b},
      sizes.k, options.allow_tf32 ? 0x1p-9 : 0, term);
}

static TestSetup gemm_test(const Shape& a, const Shape& b, DType dt, MatmulOptions options = {},
                           const Layouts& layouts = {}) {
  return gemm_test(a, b, options, TestBuffer::random("a", a.volume(), dt),
                   TestBuffer::random("b", b.volume(), dt), layouts);
}

// Most of these get the same tile, since each other one is a kernel to compile.
IRON_TEST("linalg/gemm", f32, f16, bf16) { return gemm_test({56, 328}, {328, 48}, dt); }
IRON_TEST("linalg/gemm/primes", f32, f16, bf16) { return gemm_test({61, 131}, {131, 53}, dt); }
IRON_TEST("linalg/gemm/one", bf16) { return gemm_test({1, 1}, {1, 1}, dt); }
IRON_TEST("linalg/gemm/no terms", bf16) { return gemm_test({3, 0}, {0, 5}, dt); }
IRON_TEST("linalg/gemm/large tiles", bf16) { return gemm_test({248, 264}, {264, 504}, dt); }
IRON_TEST("linalg/gemm/one past", bf16) { return gemm_test({129, 257}, {257, 257}, dt); }
IRON_TEST("linalg/gemm/batch", bf16) { return gemm_test({2, 3, 40, 136}, {2, 3, 136, 56}, dt); }
IRON_TEST("linalg/gemm/shared a", bf16) { return gemm_test({61, 131}, {3, 131, 53}, dt); }
IRON_TEST("linalg/gemm/shared b", bf16) { return gemm_test({3, 19, 136}, {136, 56}, dt); }

IRON_TEST("linalg/gemm/padded batch", bf16) { return gemm_test({2, 241, 131}, {2, 131, 251}, dt); }

IRON_TEST("linalg/gemm/transposed a", bf16) {
  return gemm_test({3, 136, 40}, {136, 56}, dt, {.transpose_a = true});
}

IRON_TEST("linalg/gemm/transposed b", bf16) {
  return gemm_test({40, 136}, {56, 136}, dt, {.transpose_b = true});
}

IRON_TEST("linalg/gemm/both transposed", f32, f16) {
  return gemm_test({2, 131, 61}, {2, 53, 131}, dt, {.transpose_a = true, .transpose_b = true});
}

IRON_TEST("linalg/gemm/strided", bf16) {
  const Layout a{{2, 40, 136}, {144, 288, 1}};
  const Layout b{{136, 56}, {1, 139}};
  return gemm_test(a.shape, b.shape, dt, {}, {{{"a", a}, {"b", b}}});
}

// Hopper adds up its parts in a second launch.
IRON_TEST("linalg/gemm/long sum", bf16) {
  const Shape a(16403, 72);
  const Shape b(16403, 56);
  return gemm_test(a, b, {.transpose_a = true}, TestBuffer::random("a", a.volume(), dt),
                   TestBuffer::random("b", b.volume(), dt), {}, 24);
}

IRON_TEST("linalg/gemm/tf32", f32) {
  return gemm_test({56, 136}, {136, 48}, dt, {.allow_tf32 = true});
}

IRON_TEST("linalg/gemm/tf32, transposed b", f32) {
  return gemm_test({56, 136}, {48, 136}, dt, {.transpose_b = true, .allow_tf32 = true});
}

IRON_TEST("linalg/gemm/extremes", bf16) {
  // Each must reach its own row or column, and not the one before it through a tile's overhang.
  std::vector<double> a = random_values("a", std::size_t{5} * 8);
  std::vector<double> b = random_values("b", std::size_t{8} * 8);
  a[8] = infinity;
  a[24] = NAN;
  b[1] = 0;
  b[58] = -infinity;
  return gemm_test({5, 8}, {8, 8}, {}, TestBuffer::from_values("a", a, dt),
                   TestBuffer::from_values("b", b, dt));
}

static BenchSetup gemm_bench(std::size_t n, DType dt, MatmulOptions options = {}) {
  // Two tilings differ in each of n roundings, of sums that seldom pass 16 on average.
  const double error = static_cast<double>(n) * 16 * f32_rounding;
  const double cut = options.allow_tf32 ? 0x1p-10 * std::sqrt(n) : 0;
  return bench_of(matmul_plan(current_device(), {}, dt, {n, n}, {n, n}, options))
      .flops(2 * n * n * n)
      .tolerance(0, error + cut);
}

IRON_BENCH("linalg/gemm", f32, f16, bf16) {
  return gemm_bench(current_device().is_gpu ? 4096 : 2048, dt);
}

IRON_BENCH("linalg/large_gemm", bf16) {
  return gemm_bench(current_device().is_gpu ? 8192 : 2560, dt);
}

IRON_BENCH("linalg/transposed_gemm", bf16) {
  return gemm_bench(current_device().is_gpu ? 4096 : 1024, dt, {.transpose_b = true});
}

IRON_BENCH("linalg/unaligned_gemm", bf16) {
  return gemm_bench(current_device().is_gpu ? 4095 : 1023, dt);
}

IRON_BENCH("linalg/tf32_gemm", f32) {
  return gemm_bench(current_device().is_gpu ? 4096 : 1024, dt,
                    {.transpose_b = true, .allow_tf32 = true});
}

#endif
