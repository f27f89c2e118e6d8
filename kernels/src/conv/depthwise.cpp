#include "conv/depthwise.h"

#include <bit>
#include <map>
#include <numeric>

#include "plan/runs.h"

namespace iron::kernels {

// A thread computes a strip of outputs along a row, for a run of filters, so it loads a pixel once
// for all the taps that see it. Threads along x have consecutive runs. Those along y have strips
// one below another, which find most of their pixels in the cache.
IRON_KERNEL(depthwise_strips, Tensor<T> x, Tensor<T> weights, Tensor<T> out, Scalar<u32> strips,
            Scalar<u32> height, Scalar<u32> width, Scalar<u32> out_height, Scalar<u32> out_width,
            Scalar<u32> channels, Scalar<u32> stride_y, Scalar<u32> padding_y,
            Scalar<u32> padding_x, Scalar<u32> dilation_y, Constant<u32> taps_y,
            Constant<u32> taps_x, Constant<u32> stride_x, Constant<u32> dilation_x,
            Constant<u32> multiplier, Constant<u32> strip_length, Constant<u32> run_width,
            Constant<u32> group_filters) {
  const unsigned across = taps_x.value_or(3);
  const unsigned taps = taps_y.value_or(3) * across;
  const unsigned length = strip_length.value_or(4);
  const unsigned run = run_width.value_or(1);
  const unsigned slice = group_filters.value_or(32);
  const auto filters = channels * multiplier.value_or(1);
  const auto slices = (filters + (slice - 1)) / slice;
  const auto first_filter = group_id<0>() % slices * slice;

  const auto by_tap = shared<f32>(std::size_t{taps} * slice);
  const auto thread = (local_id<1>() * group_size<0>()) + local_id<0>();
  for (const auto i : range(thread, taps * slice, group_size<0>() * group_size<1>())) {
    const auto own = min(first_filter + (i % slice), filters - 1);
    store(by_tap[i], cast<f32>(load(weights[(own * taps) + (i / slice)])));
  }
  barrier();

  const auto filter = first_filter + (local_id<0>() * run);
  const auto strip = (group_id<0>() / slices * group_size<1>()) + local_id<1>();
  IRON_IF((filter >= filters) | (strip >= strips)) {
    IRON_RETURN;
  }
  const auto strips_in_row = (out_width + (length - 1)) / length;
  const auto image = strip / out_height / strips_in_row;
  const auto out_row = strip % out_height;
  const auto out_column = strip / out_height % strips_in_row * length;
  const auto left = (out_column * stride_x.value_or(1)) - padding_x;

  std::vector<Run<>> sums(length, Run<>(run));
  for (const auto tap_y : range(0, taps / across)) {
    const auto row = (out_row * stride_y) + (tap_y * dilation_y) - padding_y;
    const auto row_width = select(row < height, width, 0);
    const auto first = (((((image * height) + row) * width) + left) * channels) +
                       (filter / multiplier.value_or(1));
    const auto offset_of = [&](unsigned output, unsigned tap) {
      return (output * stride_x.value_or(1)) + (tap * dilation_x.value_or(1));
    };
    std::map<unsigned, Run<T>> pixels;
    for (unsigned k = 0; k < length * across; ++k) {
      const unsigned offset = offset_of(k / across, k % across);
      if (pixels.contains(offset)) continue;
      pixels.emplace(offset,
                     read_run(x[first + (offset * channels)], run, left + offset < row_width));
    }
    for (unsigned tap = 0; tap < across; ++tap) {
      const auto factors =
          read_run(by_tap[(((tap_y * across) + tap) * slice) + (local_id<0>() * run)], run);
      for (unsigned k = 0; k < length * run; ++k) {
        auto& sum = sums[k / run][k % run];
        sum = fma(cast<f32>(pixels.at(offset_of(k / run, tap))[k % run]), factors[k % run], sum);
      }
    }
  }
  const auto first_out = (((image * out_height) + out_row) * out_width) + out_column;
  for (unsigned output = 0; output < length; ++output) {
    IRON_IF(out_column + output < out_width) {
      write_run(out[((first_out + output) * filters) + filter], sums[output]);
    }
  }
}

namespace {

// A group keeps its filters in shared memory, of which every device has room for this many floats.
constexpr std::size_t most_weights = 8192;

// A row of taps is written out, for each output of a strip.
constexpr std::size_t most_taps_in_row = 32;

Constants depthwise_choices(const DeviceInfo& device, const ConvSizes& sizes) {
  const std::size_t filters = sizes.groups * sizes.filters;
  const std::size_t outputs = sizes.axes[1].outputs();
  const bool is_wide = !is_cpu(device) && sizes.filters == 1;
  const std::size_t run = is_wide ? std::gcd(filters, std::size_t{4}) : 1;
  std::size_t slice = filters % 64 == 0 && !is_cpu(device) ? 64 : 32;
  slice = std::min({slice, std::bit_ceil(filters), std::bit_floor(most_weights / sizes.taps())});
  const bool has_few_threads = sizes.positions() * filters / run < device.processors * 4096UL;
  const std::size_t long_strip =
      ceil_div(outputs, 7) == ceil_div(outputs, 8) || outputs % 7 == 0 ? 7 : 8;
  return {{"run_width", run},
          {"group_filters", slice},
          {"strip_length", has_few_threads || sizes.axes[1].stride > 1 ? 4 : long_strip},
          {"group", 128}};
}

}  // namespace

bool is_depthwise(const ConvSizes& sizes) {
  return sizes.channels == 1 && (sizes.groups > 1 || sizes.filters < 16) &&
         sizes.axes[1].taps <= most_taps_in_row && 4 * sizes.taps() <= most_weights;
}

void add_depthwise(Plan& plan, const DeviceInfo& device, const ConvSizes& sizes) {
  const auto& [y, x] = sizes.axes;
  const Constants choices = depthwise_choices(device, sizes);
  const std::size_t lanes = choices["group_filters"] / choices["run_width"];
  const Dim3 group(lanes, choices["group"] / lanes);
  const std::size_t strips =
      sizes.batch * y.outputs() * ceil_div(x.outputs(), choices["strip_length"]);
  const std::size_t slices = ceil_div(sizes.groups * sizes.filters, choices["group_filters"]);
  plan.launch(depthwise_strips::kernel_ir_for(plan.operand("x").dtype),
              Grid::groups(slices * ceil_div(strips, group.y), group),
              {"x", "weights", "out", strips, y.size, x.size, y.outputs(), x.outputs(),
               sizes.groups, y.stride, y.padding, x.padding, y.dilation},
              {{"taps_y", y.taps},
               {"taps_x", x.taps},
               {"stride_x", x.stride},
               {"dilation_x", x.dilation},
               {"multiplier", sizes.filters},
               {"strip_length", choices["strip_length"]},
               {"run_width", choices["run_width"]},
               {"group_filters", choices["group_filters"]}});
}

}  // namespace iron::kernels
