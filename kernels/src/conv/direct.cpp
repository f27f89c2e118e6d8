#include "conv/direct.h"

#include <map>

#include "plan/runs.h"

namespace iron::kernels {
namespace {

// A group is as many threads as the widest vector has lanes, so all else about it is scalar.
constexpr unsigned direct_lanes = 16;
constexpr unsigned strips_in_group = 16;

// A row of taps is written out, for each output of a strip.
constexpr std::size_t longest_direct_line = 31;

}  // namespace

IRON_KERNEL(filters_by_tap, Tensor<T> weights, Tensor<f32> by_tap, Scalar<u32> filters,
            Scalar<u32> filter_size) {
  IRON_IF(program_id() < filters) {
    for (const auto i : range(0, filter_size)) {
      store(by_tap[(i * filters) + program_id()],
            cast<f32>(load(weights[(program_id() * filter_size) + i])));
    }
  }
}

// A group goes along a row of outputs a strip at a time, and through the filters for each strip.
// Its threads have consecutive filters, and each has `vectors` of them.
IRON_KERNEL(direct_strips, Tensor<T> x, Tensor<f32> by_tap, Tensor<T> out, Scalar<u32> height,
            Scalar<u32> width, Scalar<u32> out_height, Scalar<u32> out_width, Scalar<u32> filters,
            Scalar<u32> taps_y, Scalar<u32> stride_y, Scalar<u32> padding_y, Scalar<u32> padding_x,
            Scalar<u32> dilation_y, Constant<u32> taps_x, Constant<u32> stride_x,
            Constant<u32> dilation_x, Constant<u32> shared_channels, Constant<u32> strip_length,
            Constant<u32> filter_vectors) {
  const unsigned across = taps_x.value_or(3);
  const unsigned length = strip_length.value_or(8);
  const unsigned vectors = filter_vectors.value_or(1);
  const bool is_separate = shared_channels.value_or(0) == 0;
  const unsigned depth = is_separate ? 1 : shared_channels.value_or(0);
  const Value<u32> channels = is_separate ? filters : Value<u32>(depth);
  std::map<unsigned, std::vector<std::pair<unsigned, unsigned>>> outputs_and_taps;  // By pixel.
  for (unsigned k = 0; k < length * across; ++k) {
    const unsigned offset =
        (k / across * stride_x.value_or(1)) + (k % across * dilation_x.value_or(1));
    outputs_and_taps[offset].emplace_back(k / across, k % across);
  }

  const unsigned span = strips_in_group * length;
  const auto spans = (out_width + (span - 1)) / span;
  const auto line = group_id() / spans;
  const auto start = group_id() % spans * span;
  const auto top = (line % out_height * stride_y) - padding_y;
  const auto first_row = line / out_height * height;
  for (const auto column : range(start, min(start + span, out_width), length)) {
    const auto left = (column * stride_x.value_or(1)) - padding_x;
    for (const auto block : range(0, filters, vectors * direct_lanes)) {
      // The last block overlaps the one before, so that none needs a mask.
      const auto filter = min(block, filters - (vectors * direct_lanes)) + local_id();
      std::vector<Run<>> sums(length, Run<>(vectors));
      for (const auto step : range(0, taps_y * depth)) {
        const auto tap_y = step / depth;
        const auto row = top + (tap_y * dilation_y);
        const auto row_width = select(row < height, width, 0);
        const auto first = ((((first_row + row) * width) + left) * channels) +
                           (is_separate ? filter : step % depth);
        Run<> factors;
        for (unsigned k = 0; k < across * vectors; ++k) {
          const auto tap = (((tap_y * across) + (k / vectors)) * depth) + (step % depth);
          factors.push_back(load(by_tap[(tap * filters) + filter + (k % vectors * direct_lanes)]));
        }
        for (const auto& [offset, uses] : outputs_and_taps) {
          Value<f32> pixel;
          IRON_IF(left + offset < row_width) {
            pixel = cast<f32>(load(x[first + (offset * channels)]));
          }
          for (const auto& [output, tap] : uses) {
            for (unsigned v = 0; v < vectors; ++v)
              sums[output][v] = fma(pixel, factors[(tap * vectors) + v], sums[output][v]);
          }
        }
      }
      for (unsigned output = 0; output < length; ++output) {
        const auto place = (((line * out_width) + column + output) * filters) + filter;
        IRON_IF(column + output < out_width) {
          for (unsigned v = 0; v < vectors; ++v)
            store(out[place + (v * direct_lanes)], cast<T>(sums[output][v]));
        }
      }
    }
  }
}

bool is_direct(const DeviceInfo& device, const ConvSizes& sizes) {
  const bool is_separate = sizes.channels == 1 && sizes.filters == 1;
  const bool is_stem = sizes.groups == 1 && sizes.channels >= 1 && sizes.channels <= 4;
  return is_cpu(device) && (is_separate || is_stem) && sizes.out()[-1] >= direct_lanes &&
         sizes.axes[1].taps <= longest_direct_line;
}

void add_direct(Plan& plan, const ConvSizes& sizes) {
  const DType dt = plan.operand("x").dtype;
  const auto& [y, x] = sizes.axes;
  const std::size_t filters = sizes.out()[-1];
  const std::size_t filter_size = sizes.taps() * sizes.channels;
  plan.scratch("by_tap", filter_size * filters, f32);
  plan.launch(filters_by_tap::kernel_ir_for(dt), Grid::linear(filters, direct_lanes),
              {"weights", "by_tap", filters, filter_size});

  // Eight sums keep both FMA units busy. A stem's filters share their pixels, so it takes more.
  const bool is_stem = sizes.groups == 1;
  const std::size_t vectors = is_stem && filters % (std::size_t{2} * direct_lanes) == 0 ? 2 : 1;
  const bool suits_seven = ceil_div(x.outputs(), 7) == ceil_div(x.outputs(), 8);
  const std::size_t length = vectors == 2 ? 6 : (suits_seven ? 7 : 8);
  const std::size_t spans = ceil_div(x.outputs(), strips_in_group * length);
  plan.launch(direct_strips::kernel_ir_for(dt),
              Grid::groups(sizes.batch * y.outputs() * spans, direct_lanes),
              {"x", "by_tap", "out", y.size, x.size, y.outputs(), x.outputs(), filters, y.taps,
               y.stride, y.padding, x.padding, y.dilation},
              {{"taps_x", x.taps},
               {"stride_x", x.stride},
               {"dilation_x", x.dilation},
               {"shared_channels", is_stem ? sizes.channels : 0},
               {"strip_length", length},
               {"filter_vectors", vectors}});
}

}  // namespace iron::kernels
