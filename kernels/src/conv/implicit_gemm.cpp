#include "conv/implicit_gemm.h"

#include <bit>

#include "plan/runs.h"
#include "products/padded_rows.h"
#include "tiling.h"

namespace iron::kernels {
namespace {

// What a step reads of each window.
enum class WindowPart : std::uint8_t {
  pixel,     // Channels of the window's one pixel, so that the images are a plain matrix
  tap,       // Channels of one tap
  line,      // Part of a row of taps, whose channels follow one another
  elements,  // Elements of several taps, one by one: a stem's three channels make no wide access
};

}  // namespace

// The grid is tiles of positions, by tiles of a group's filters, by groups. A window is `runs` runs
// of `run` elements. What each step divides by is a constant.
IRON_KERNEL(conv_tiles, Tensor<T> x, Tensor<T> weights, Tensor<T> out, Scalar<u32> positions,
            Scalar<u32> x_height, Scalar<u32> x_width, Scalar<u32> out_height,
            Scalar<u32> out_width, Scalar<u32> groups, Scalar<u32> channels, Scalar<u32> filters,
            Scalar<u32> filter_stride, Scalar<u32> runs, Scalar<u32> run, Scalar<u32> stride_y,
            Scalar<u32> stride_x, Scalar<u32> padding_y, Scalar<u32> padding_x,
            Scalar<u32> dilation_y, Scalar<u32> dilation_x, Scalar<u32> first_y,
            Scalar<u32> first_z, Constant<u32> tile_height, Constant<u32> tile_width,
            Constant<u32> tile_depth, Constant<u32> window_part, Constant<u32> inner_steps,
            Constant<u32> tap_length, Constant<u32> taps_in_line) {
  const unsigned height = tile_height.value_or(64);
  const unsigned width = tile_width.value_or(64);
  const unsigned depth = tile_depth.value_or(16);
  const auto part = static_cast<WindowPart>(window_part.value_or(1));
  const auto first_position = group_id<0>() * height;
  const auto first_filter = (first_y + group_id<1>()) * width;
  const auto group = first_z + group_id<2>();
  const auto pitch = groups * channels;

  // The last position stands in for those past it, whose sums are not stored.
  const auto position = min(first_position + row_indices(height), positions - 1);
  const auto line = position / out_width;
  const auto image = line / out_height;
  const auto top = ((line - (image * out_height)) * stride_y) - padding_y;
  const auto left = ((position - (line * out_width)) * stride_x) - padding_x;
  const auto corner =
      (((((image * x_height) + top) * x_width) + left) * pitch) + (group * channels);
  const auto tap_of = [&](const auto& tap_y, const auto& tap_x, const Tile<u32>& channel,
                          const Tile<boolean>& exists) {
    const auto down = tap_y * dilation_y;
    const auto across = tap_x * dilation_x;
    const auto index = corner + ((((down * x_width) + across) * pitch) + channel);
    const auto is_in_line = part == WindowPart::line ? (left * pitch) + channel < x_width * pitch
                                                     : left + across < x_width;
    return gather(x, index, (top + down < x_height) & is_in_line & exists);
  };

  Tile<f32> sum({height, width});
  const unsigned across = taps_in_line.value_or(1);
  const bool is_one_run = part == WindowPart::pixel || part == WindowPart::elements;
  const auto run_steps = (run + (depth - 1)) / depth;
  for (const auto step : range(0, is_one_run ? run_steps : runs * run_steps)) {
    // Taps read much the same pixels, so they take turns on a few channels while L2 holds those.
    const auto outer = step / inner_steps.value_or(1);
    const auto inner = step % inner_steps.value_or(1);
    const auto own_run = part == WindowPart::line ? outer : inner;
    const auto first = (part == WindowPart::line ? inner : outer) * depth;
    const auto place = first + column_indices(depth);
    const auto windows = [&] {
      if (part == WindowPart::pixel) {
        const View pixels(x[group * channels], positions, channels, pitch);
        return load(pixels(first_position, first), {height, depth});
      }
      if (part != WindowPart::elements)
        return tap_of(own_run / across, own_run % across, place, place < run);
      const auto tap = place / tap_length.value_or(1);
      return tap_of(tap / across, tap % across, place % tap_length.value_or(1), place < run);
    };
    const View taps(weights[(group * filters * filter_stride) + (own_run * run)], filters, run,
                    filter_stride);
    sum += dot(windows(), transpose(load(taps(first_filter, first), {width, depth})));
  }
  const View results(out[group * filters], positions, filters, groups * filters);
  store(results(first_position, first_filter), cast<T>(sum));
}

namespace {

WindowPart part_for(const DeviceInfo& device, const ConvSizes& sizes, DType dt) {
  const auto& [y, x] = sizes.axes;
  if (y.is_pointwise() && x.is_pointwise()) return WindowPart::pixel;
  const bool has_lines =
      sizes.groups == 1 && x.dilation == 1 && x.padded_size() * sizes.channels < 1U << 31;
  if (is_cpu(device) && has_lines) return WindowPart::line;
  const auto is_aligned = [&](std::size_t pixels) {
    return pixels * sizes.channels * size_of(dt) % 8 == 0;
  };
  if (sizes.channels % 32 == 0) return WindowPart::tap;
  if (has_lines && is_aligned(x.size) && is_aligned(x.taps) && is_aligned(x.stride) &&
      is_aligned(x.padding))
    return WindowPart::line;
  return sizes.channels >= 16 ? WindowPart::tap : WindowPart::elements;
}

std::size_t run_of(WindowPart part, const ConvSizes& sizes) {
  if (part == WindowPart::elements) return sizes.taps() * sizes.channels;
  return (part == WindowPart::line ? sizes.axes[1].taps : 1) * sizes.channels;
}

Constants conv_choices(const DeviceInfo& device, DType dt, const ConvSizes& sizes,
                       WindowPart part) {
  const std::size_t run = run_of(part, sizes);
  const ProductSizes product{sizes.groups, sizes.positions(), sizes.filters,
                             sizes.taps() * sizes.channels};
  Constants choices = product_choices(
      device, dt, product, part == WindowPart::pixel ? TileKind::upright : TileKind::gathered);
  // A step ends with its run, so one that is too deep is mostly padding.
  std::size_t depth = choices["tile_depth"];
  if (is_cpu(device)) {
    const std::size_t steps = std::max<std::size_t>(ceil_div(run, depth), 1);
    choices.set("tile_depth", 16 * std::max<std::size_t>(ceil_div(run, 16 * steps), 1));
    return choices;
  }
  while (depth > 16 && 3 * ceil_div(run, depth) * depth > 4 * run) depth /= 2;
  choices.set("tile_depth", depth);
  return choices;
}

}  // namespace

void add_implicit_gemm(Plan& plan, const DeviceInfo& device, const ConvSizes& sizes) {
  const DType dt = plan.operand("x").dtype;
  const ConvAxis& y = sizes.axes[0];
  const ConvAxis& x = sizes.axes[1];
  const WindowPart part = part_for(device, sizes, dt);
  const std::size_t run = run_of(part, sizes);
  const std::size_t filter_size = sizes.taps() * sizes.channels;
  const bool by_elements = part == WindowPart::elements;
  const StoredRows weights = by_elements && !is_cpu(device)
                                 ? pad_rows(plan, "weights", "padded_weights", filter_size)
                                 : StoredRows{"weights", filter_size};
  const Constants choices = conv_choices(device, dt, sizes, part);
  Constants constants = tile_sides(choices);
  constants.set("window_part", static_cast<unsigned>(part));
  constants.set("tap_length", by_elements ? std::max<std::size_t>(sizes.channels, 1) : 1);
  constants.set("taps_in_line", part == WindowPart::line ? 1 : x.taps);
  const std::size_t runs = run == 0 ? 0 : filter_size / run;
  const std::size_t inner_steps =
      part == WindowPart::line ? ceil_div(run, choices["tile_depth"]) : runs;
  constants.set("inner_steps", std::max<std::size_t>(inner_steps, 1));

  const std::size_t tiles_down = ceil_div(sizes.positions(), choices["tile_height"]);
  const std::size_t tiles_across = ceil_div(sizes.filters, choices["tile_width"]);
  in_parts(sizes.groups, [&](std::size_t first_z, std::size_t groups) {
    in_parts(tiles_across, [&](std::size_t first_y, std::size_t tiles) {
      plan.launch(conv_tiles::kernel_ir_for(dt),
                  Grid::groups({tiles_down, tiles, groups}, choices["group"]),
                  {"x",           weights.name,
                   "out",         sizes.positions(),
                   y.size,        x.size,
                   y.outputs(),   x.outputs(),
                   sizes.groups,  sizes.channels,
                   sizes.filters, weights.stride,
                   runs,          run,
                   y.stride,      x.stride,
                   y.padding,     x.padding,
                   y.dilation,    x.dilation,
                   first_y,       first_z},
                  constants);
    });
  });
}

}  // namespace iron::kernels
