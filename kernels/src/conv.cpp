// 2-D convolution, as a sum of matrix products: one for each tap of the filter.
//
// The images are first copied with their padding, onto a grid that has one position for each
// stride. What a tap sees from consecutive positions is then a plain matrix, which a GPU fetches at
// full speed. A few positions at the end of each row and image have no output, and their sums are
// dropped.
#include <iron/kernels/conv.h>

#include <bit>

#include "conv_geometry.h"
#include "plan/run.h"
#include "plan/runs.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// `packed` is (images, grid_height, grid_width, groups, pitch), and each `pitch` starts with
// (phases, channels). Each thread writes 16 bytes.
IRON_KERNEL(pack_images, Tensor<T> x, Tensor<T> packed, Scalar<u32> runs, Scalar<u32> height,
            Scalar<u32> width, Scalar<u32> groups, Scalar<u32> channels, Scalar<u32> pitch,
            Scalar<u32> grid_height, Scalar<u32> grid_width, Scalar<u32> phases_x,
            Scalar<u32> stride_y, Scalar<u32> stride_x, Scalar<u32> padding_y,
            Scalar<u32> padding_x, Scalar<u32> dilation_y, Scalar<u32> dilation_x,
            Constant<boolean> channels_fill_runs) {
  constexpr unsigned run = widest_run(T);
  const unsigned piece = channels_fill_runs.value_or(false) ? run : 1;
  IRON_IF(program_id() < runs) {
    const auto first = program_id() * run;
    const auto group = first / pitch % groups;
    const auto position = first / pitch / groups;
    const auto grid_row = position / grid_width;
    const auto image = grid_row / grid_height;
    const auto top = (grid_row % grid_height * stride_y) - padding_y;
    const auto left = (position % grid_width * stride_x) - padding_x;
    Value<u32> channel = first % pitch % channels;
    Value<u32> phase_x = first % pitch / channels % phases_x;
    Value<u32> row = top + (first % pitch / channels / phases_x * dilation_y);
    Run<T> values;
    for (unsigned i = 0; i < run; i += piece) {
      const auto column = left + (phase_x * dilation_x);
      const auto pixel = (((image * height) + row) * width) + column;
      const auto index = (((pixel * groups) + group) * channels) + channel;
      for (const auto& value : read_run(x[index], piece, (row < height) & (column < width)))
        values.push_back(value);
      // To count on is much cheaper than to divide again.
      channel = select(channel + 1 == channels, 0, channel + 1);
      phase_x += cast<u32>(channel == 0);
      row += select(phase_x == phases_x, dilation_y, 0);
      phase_x = select(phase_x == phases_x, 0, phase_x);
    }
    write_run(packed[first], values);
  }
}

// The grid is tiles of positions, by tiles of a group's filters, by groups.
IRON_KERNEL(conv_tiles, Tensor<T> packed, Tensor<T> weights, Tensor<T> out, Scalar<u32> positions,
            Scalar<u32> groups, Scalar<u32> filters, Scalar<u32> channels, Scalar<u32> pitch,
            Scalar<u32> taps_y, Scalar<u32> taps_x, Scalar<u32> phases_y, Scalar<u32> phases_x,
            Scalar<u32> jump_y, Scalar<u32> jump_x, Scalar<u32> grid_height, Scalar<u32> grid_width,
            Scalar<u32> out_height, Scalar<u32> out_width, Scalar<u32> first_y, Scalar<u32> first_z,
            Constant<u32> tile_height, Constant<u32> tile_width, Constant<u32> tile_depth,
            Constant<boolean> drops_positions) {
  const unsigned height = tile_height.value_or(64);
  const unsigned width = tile_width.value_or(64);
  const unsigned depth = tile_depth.value_or(16);
  const auto first_position = group_id<0>() * height;
  const auto first_filter = (first_y + group_id<1>()) * width;
  const auto group = first_z + group_id<2>();
  const auto filter_size = taps_y * taps_x * channels;
  const auto steps_in_tap = (channels + (depth - 1)) / depth;

  Tile<f32> sum({height, width});
  for (const auto step : range(0, taps_y * taps_x * steps_in_tap)) {
    const auto tap = step / steps_in_tap;
    const auto channel = step % steps_in_tap * depth;
    const auto tap_y = tap / taps_x;
    const auto tap_x = tap % taps_x;
    const auto phase = (tap_y % phases_y * phases_x) + (tap_x % phases_x);
    const auto shift = (tap_y / phases_y * jump_y * grid_width) + (tap_x / phases_x * jump_x);
    const View pixels(packed[(group * pitch) + (phase * channels)], positions, channels,
                      groups * pitch);
    const View taps(weights[(group * filters * filter_size) + (tap * channels)], filters, channels,
                    filter_size);
    sum += dot(load(pixels(first_position + shift, channel), {height, depth}),
               transpose(load(taps(first_filter, channel), {width, depth})));
  }

  if (!drops_positions.value_or(false)) {
    const View out_view(out[group * filters], positions, filters, groups * filters);
    return store(out_view(first_position, first_filter), cast<T>(sum));
  }
  const auto position = first_position + row_indices(height);
  const auto filter = first_filter + column_indices(width);
  const auto grid_row = position / grid_width;
  const auto row = grid_row % grid_height;
  const auto column = position % grid_width;
  const auto pixel = (((grid_row / grid_height * out_height) + row) * out_width) + column;
  const auto is_kept = (position < positions) & (row < out_height) & (column < out_width);
  scatter(out, (((pixel * groups) + group) * filters) + filter, cast<T>(sum),
          is_kept & (filter < filters));
}

// A thread for each output, where a group has too few channels and filters to fill any tile.
// Threads along x have consecutive filters, and those along y consecutive positions.
IRON_KERNEL(conv_elements, Tensor<T> x, Tensor<T> weights, Tensor<T> out, Scalar<u32> positions,
            Scalar<u32> height, Scalar<u32> width, Scalar<u32> groups, Scalar<u32> group_filters,
            Scalar<u32> group_channels, Scalar<u32> taps_y, Scalar<u32> taps_x,
            Scalar<u32> out_height, Scalar<u32> out_width, Scalar<u32> stride_y,
            Scalar<u32> stride_x, Scalar<u32> padding_y, Scalar<u32> padding_x,
            Scalar<u32> dilation_y, Scalar<u32> dilation_x, Constant<boolean> is_depthwise) {
  const Value<u32> filters = is_depthwise.value_or(false) ? Value<u32>(1) : group_filters;
  const Value<u32> channels = is_depthwise.value_or(false) ? Value<u32>(1) : group_channels;
  const auto runs = ((groups * filters) + group_size<0>() - 1) / group_size<0>();
  const auto filter = (group_id<0>() % runs * group_size<0>()) + local_id<0>();
  const auto position = (group_id<0>() / runs * group_size<1>()) + local_id<1>();
  IRON_IF((filter < groups * filters) & (position < positions)) {
    const auto image = position / out_width / out_height;
    const auto top = (position / out_width % out_height * stride_y) - padding_y;
    const auto left = (position % out_width * stride_x) - padding_x;
    Value<u32> weight = filter * taps_y * taps_x * channels;
    Value<f32> sum;
    for (const auto tap_y : range(0, taps_y)) {
      for (const auto tap_x : range(0, taps_x)) {
        const auto row = top + (tap_y * dilation_y);
        const auto column = left + (tap_x * dilation_x);
        const auto pixel = (((image * height) + row) * width) + column;
        const auto first = ((pixel * groups) + (filter / filters)) * channels;
        for (const auto channel : range(0, channels)) {
          const auto value = load(x[first + channel], (row < height) & (column < width));
          sum = fma(cast<f32>(value), cast<f32>(load(weights[weight + channel])), sum);
        }
        weight += channels;
      }
    }
    store(out[(position * groups * filters) + filter], cast<T>(sum));
  }
}

namespace {

// With fewer channels than this, a tap is too shallow a step, so a position holds its whole window.
constexpr std::size_t least_channels_for_a_step = 32;

// A group with fewer channels and filters than this, as a depthwise filter's has, takes no tiles.
constexpr std::size_t least_for_tiles = 8;

// A batch is packed a few images at a time, so that scratch stays near this for each processor.
constexpr std::size_t packed_elements = std::size_t{1} << 20;

void launch_elements(Plan& plan, DType dt, const ConvSizes& sizes) {
  const auto& [y, x] = sizes.axes;
  const std::size_t positions = sizes.out().without(-1).volume();
  const std::size_t run = std::min<std::size_t>(std::bit_ceil(sizes.out()[-1]), simd_size);
  const Dim3 group(run, 256 / run);
  const std::size_t count = ceil_div(sizes.out()[-1], group.x) * ceil_div(positions, group.y);
  plan.launch(conv_elements::kernel_ir_for(dt), Grid::groups(count, group),
              {"x", "weights", "out", positions, y.size, x.size, sizes.groups, sizes.filters,
               sizes.channels, y.taps, x.taps, y.outputs(), x.outputs(), y.stride, x.stride,
               y.padding, x.padding, y.dilation, x.dilation},
              {{"is_depthwise", sizes.channels == 1 && sizes.filters == 1}});
}

class TiledConv {
 public:
  TiledConv(const DeviceInfo& device, DType dt, const ConvSizes& sizes)
      : dt_(dt),
        sizes_(sizes),
        is_one_tap_(sizes.channels < least_channels_for_a_step),
        down_(sizes.axes[0], is_one_tap_),
        across_(sizes.axes[1], is_one_tap_),
        is_packed_(!sizes.axes[0].is_pointwise() || !sizes.axes[1].is_pointwise()),
        pitch_(down_.phases * across_.phases * sizes.channels),
        images_(sizes.batch) {
    if (is_packed_) {
      pitch_ = ceil_div(pitch_, widest_run(dt)) * widest_run(dt);
      const std::size_t most = device.processors * packed_elements / packed_shape(1).volume();
      images_ = ceil_div(sizes.batch, ceil_div(sizes.batch, std::max<std::size_t>(most, 1)));
    }
    choices_ = product_choices(device, dt,
                               {sizes.groups, positions(images_), sizes.filters, tap_channels()});
  }

  void add_to(Plan& plan) const {
    if (is_packed_) plan.scratch("packed", packed_shape(images_).volume(), dt_);
    for (std::size_t first = 0; first < sizes_.batch; first += images_) {
      const std::size_t images = std::min(images_, sizes_.batch - first);
      if (is_packed_) pack(plan, first, images);
      multiply(plan, first, images);
    }
  }

 private:
  std::size_t positions(std::size_t images) const { return images * down_.length * across_.length; }
  std::size_t tap_channels() const { return sizes_.channels * (is_one_tap_ ? sizes_.taps() : 1); }

  Shape packed_shape(std::size_t images) const {
    return {images, down_.length, across_.length, sizes_.groups, pitch_};
  }

  void pack(Plan& plan, std::size_t first_image, std::size_t images) const {
    const auto& [y, x] = sizes_.axes;
    const std::size_t runs = packed_shape(images).volume() / widest_run(dt_);
    const Plan::Binding from("x", first_image * y.size * x.size * sizes_.groups * sizes_.channels);
    plan.launch(pack_images::kernel_ir_for(dt_), Grid::linear(runs, 256),
                {from, "packed", runs, y.size, x.size, sizes_.groups, sizes_.channels, pitch_,
                 down_.length, across_.length, across_.phases, y.stride, x.stride, y.padding,
                 x.padding, y.dilation, x.dilation},
                {{"channels_fill_runs", sizes_.channels % widest_run(dt_) == 0}});
  }

  void multiply(Plan& plan, std::size_t first_image, std::size_t images) const {
    const ConvAxis& y = sizes_.axes[0];
    const ConvAxis& x = sizes_.axes[1];
    const Plan::Binding to("out", sizes_.out().with(0, first_image).volume());
    const std::size_t tiles_down = ceil_div(positions(images), choices_["tile_height"]);
    const std::size_t tiles_across = ceil_div(sizes_.filters, choices_["tile_width"]);
    in_parts(sizes_.groups, [&](std::size_t first_z, std::size_t groups) {
      in_parts(tiles_across, [&](std::size_t first_y, std::size_t tiles) {
        plan.launch(conv_tiles::kernel_ir_for(dt_),
                    Grid::groups({tiles_down, tiles, groups}, choices_["group"]),
                    {is_packed_ ? "packed" : "x",
                     "weights",
                     to,
                     positions(images),
                     sizes_.groups,
                     sizes_.filters,
                     tap_channels(),
                     pitch_,
                     is_one_tap_ ? 1 : y.taps,
                     is_one_tap_ ? 1 : x.taps,
                     down_.phases,
                     across_.phases,
                     down_.jump,
                     across_.jump,
                     down_.length,
                     across_.length,
                     y.outputs(),
                     x.outputs(),
                     first_y,
                     first_z},
                    {{"tile_height", choices_["tile_height"]},
                     {"tile_width", choices_["tile_width"]},
                     {"tile_depth", choices_["tile_depth"]},
                     {"drops_positions", positions(1) != y.outputs() * x.outputs()}});
      });
    });
  }

  DType dt_;
  ConvSizes sizes_;
  bool is_one_tap_;
  PackedAxis down_;
  PackedAxis across_;
  bool is_packed_;
  std::size_t pitch_;
  std::size_t images_;
  Constants choices_;
};

Plan conv_plan(const DeviceInfo& device, DType dt, const Shape& x, const Shape& weights,
               const ConvOptions& options) {
  require_dtype("x", dt);
  const ConvSizes sizes = conv_sizes(x, weights, options);
  Plan plan;
  plan.input("x", x, dt);
  plan.input("weights", weights, dt);
  plan.output("out", sizes.out(), dt);
  if (sizes.out().volume() == 0) return plan;
  if (x.volume() == 0 || std::max(sizes.channels, sizes.filters) < least_for_tiles) {
    launch_elements(plan, dt, sizes);
  } else {
    TiledConv(device, dt, sizes).add_to(plan);
  }
  return plan;
}

}  // namespace

Shape kernels::conv2d_shape(const Shape& x, const Shape& weights, const ConvOptions& options) {
  return conv_sizes(x, weights, options).out();
}

void kernels::conv2d(const Queue& queue, const TensorView& x, const TensorView& weights,
                     const TensorView& out, const ConvOptions& options) {
  run(queue, "conv2d", {{"x", x}, {"weights", weights}, {"out", out}}, conv_plan, x.dtype(),
      x.shape(), weights.shape(), options);
}

#ifndef IRON_KERNELS_LIBRARY

#include "product_oracle.h"

static TestSetup conv_test(const Shape& image, const Shape& filter, const ConvOptions& options,
                           const TestBuffer& x, const TestBuffer& weights) {
  const Shape out = conv2d_shape(image, filter, options);
  const std::vector<double> pixels = x.values();
  const std::vector<double> taps = weights.values();
  const std::size_t filter_size = filter.without(0).volume();
  const auto term = [&, height = image[1], width = image[2], channels = image[3], rows = out[1],
                     columns = out[2], filters = out[3], taps_x = filter[2],
                     depth = filter[3]](std::size_t element, std::size_t i) {
    const std::size_t pixel = element / filters;
    const std::size_t group = element % filters / (filters / options.groups);
    const std::size_t row = (pixel / columns % rows * options.stride[0]) +
                            (i / depth / taps_x * options.dilation[0]) - options.padding[0];
    const std::size_t column = (pixel % columns * options.stride[1]) +
                               (i / depth % taps_x * options.dilation[1]) - options.padding[1];
    const std::size_t first = ((((pixel / columns / rows * height) + row) * width) + column);
    const bool is_inside = row < height && column < width;
    return (is_inside ? pixels[(first * channels) + (group * depth) + (i % depth)] : 0) *
           taps[(element % filters * filter_size) + i];
  };
  return sums_test(conv_plan(device_with(1), x.dtype(), image, filter, options), {x, weights},
                   filter_size, 0, term);
}

static TestSetup conv_test(const Shape& x, const Shape& weights, DType dt,
                           const ConvOptions& options = {}) {
  return conv_test(x, weights, options, TestBuffer::random("x", x.volume(), dt),
                   TestBuffer::random("weights", weights.volume(), dt));
}

// Most of these get the same tile, since each other one is a kernel to compile.
IRON_TEST("conv/2d", f32, f16, bf16) {
  return conv_test({2, 4, 3, 40}, {24, 3, 3, 40}, dt, {.padding = {1, 1}});
}
IRON_TEST("conv/2d/primes", bf16) { return conv_test({1, 7, 7, 37}, {19, 2, 3, 37}, dt); }
IRON_TEST("conv/2d/one", bf16) { return conv_test({1, 1, 1, 1}, {1, 1, 1, 1}, dt); }
IRON_TEST("conv/2d/no channels", bf16) { return conv_test({1, 2, 3, 0}, {9, 1, 2, 0}, dt); }
IRON_TEST("conv/2d/pointwise", bf16) { return conv_test({2, 5, 5, 56}, {24, 1, 1, 56}, dt); }

IRON_TEST("conv/2d/one past", bf16) {
  return conv_test({1, 18, 14, 72}, {257, 2, 2, 72}, dt, {.padding = {0, 1}});
}

IRON_TEST("conv/2d/strided", bf16) {
  return conv_test({1, 11, 17, 32}, {24, 3, 5, 32}, dt, {.stride = {2, 3}, .padding = {1, 2}});
}

IRON_TEST("conv/2d/dilated", bf16) {
  return conv_test({1, 8, 7, 32}, {24, 2, 3, 32}, dt, {.padding = {1, 3}, .dilation = {2, 4}});
}

IRON_TEST("conv/2d/strided and dilated", bf16) {
  return conv_test({1, 19, 29, 32}, {24, 3, 3, 32}, dt,
                   {.stride = {2, 4}, .padding = {0, 2}, .dilation = {3, 2}});
}

IRON_TEST("conv/2d/groups", bf16) {
  return conv_test({2, 5, 6, 96}, {72, 2, 3, 32}, dt, {.groups = 3});
}

IRON_TEST("conv/2d/few channels", bf16) {
  return conv_test({2, 9, 11, 6}, {40, 5, 3, 3}, dt,
                   {.stride = {2, 2}, .padding = {2, 1}, .groups = 2});
}

IRON_TEST("conv/2d/depthwise", f32, f16, bf16) {
  return conv_test({2, 9, 11, 37}, {37, 3, 5, 1}, dt,
                   {.stride = {2, 1}, .padding = {1, 3}, .dilation = {1, 2}, .groups = 37});
}

IRON_TEST("conv/2d/small groups", bf16) {
  return conv_test({2, 5, 7, 9}, {15, 2, 3, 3}, dt, {.padding = {1, 1}, .groups = 3});
}

IRON_TEST("conv/2d/batch in parts", bf16) {
  return conv_test({3, 24, 24, 16}, {1, 7, 7, 16}, dt, {.padding = {3, 3}});
}

IRON_TEST("conv/2d/extremes", bf16) {
  // Each lies at the start of a row or an image, and must not reach the end of the one before.
  const Shape image(2, 4, 3, 40);
  std::vector<double> x = random_values("x", image.volume());
  x[std::size_t{3} * 40] = infinity;
  x[std::size_t{12} * 40] = NAN;
  const Shape filter(24, 3, 3, 40);
  return conv_test(image, filter, {.padding = {1, 1}}, TestBuffer::from_values("x", x, dt),
                   TestBuffer::random("weights", filter.volume(), dt));
}

static BenchSetup conv_bench(const Shape& image, const Shape& filter, DType dt,
                             const ConvOptions& options) {
  const Shape x = image.with(0, current_device().is_gpu ? image[0] : image[0] / 32);
  return bench_of(conv_plan(current_device(), dt, x, filter, options))
      .flops(2 * conv2d_shape(x, filter, options).volume() * filter.without(0).volume());
}

IRON_BENCH("conv/2d", f32, f16, bf16) {
  return conv_bench({64, 56, 56, 256}, {256, 3, 3, 256}, dt, {.padding = {1, 1}});
}

IRON_BENCH("conv/stem", bf16) {
  return conv_bench({64, 224, 224, 3}, {64, 7, 7, 3}, dt, {.stride = {2, 2}, .padding = {3, 3}});
}

IRON_BENCH("conv/depthwise", bf16) {
  return conv_bench({64, 56, 56, 128}, {128, 3, 3, 1}, dt, {.padding = {1, 1}, .groups = 128});
}

#endif
