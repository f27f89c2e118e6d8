#include "conv/direct.h"

#include <algorithm>
#include <map>

#include "plan/runs.h"

namespace iron::kernels {
namespace {

// A group is as many threads as the widest vector has lanes, so all else about it is scalar.
constexpr unsigned direct_lanes = 16;
constexpr unsigned strips_in_span = 16;

// A row of taps is written out for each output of a strip, and a stem's windows are kept.
constexpr std::size_t widest_direct_window = 31;

// The last block of filters overlaps the one before, so that none needs a mask.
Value<u32> first_filter_of(const Value<u32>& block, const Value<u32>& block_size,
                           const Value<u32>& filters) {
  return min(block * block_size, filters - block_size);
}

// A group's part of a row of outputs, which it takes a strip at a time.
class OutputSpan {
 public:
  OutputSpan(const Value<u32>& out_height, const Value<u32>& out_width, unsigned strip_length)
      : width_(out_width),
        length_(strip_length),
        spans_((out_width + (outputs() - 1)) / outputs()),
        out_height_(out_height) {}

  unsigned outputs() const { return strips_in_span * length_; }
  Value<u32> image() const { return line() / out_height_; }
  Value<u32> row() const { return line() % out_height_; }
  Value<u32> start() const { return group_id() % spans_ * outputs(); }

  /// Store `sums_of(column, block, filter)` for each strip and block of filters. A thread has `own`
  /// of those, a vector apart.
  template <DType T, class Sums>
  void write(const Array<T>& out, const Value<u32>& filters, unsigned own,
             const Sums& sums_of) const {
    const unsigned block_size = own * direct_lanes;
    for (const auto column : range(start(), min(start() + outputs(), width_), length_)) {
      for (const auto block : range(0, (filters + (block_size - 1)) / block_size)) {
        const auto filter = first_filter_of(block, block_size, filters) + local_id();
        const Run<> sums = sums_of(column, block, filter);
        Value<u32> place = (((line() * width_) + column) * filters) + filter;
        for (unsigned output = 0; output < length_; ++output, place += filters) {
          IRON_IF(column + output < width_) {
            for (unsigned k = 0; k < own; ++k)
              store(out[place + (k * direct_lanes)], cast<T>(sums[(output * own) + k]));
          }
        }
      }
    }
  }

 private:
  Value<u32> line() const { return group_id() / spans_; }

  Value<u32> width_;
  unsigned length_;
  Value<u32> spans_;
  Value<u32> out_height_;
};

}  // namespace

// `by_tap` is (blocks, elements of a filter, filters of a block), and a group writes a block.
IRON_KERNEL(filters_by_tap, Tensor<T> weights, Tensor<f32> by_tap, Scalar<u32> filters,
            Scalar<u32> filter_size) {
  const auto filter = first_filter_of(group_id(), group_size(), filters) + local_id();
  for (const auto i : range(0, filter_size)) {
    store(by_tap[(((group_id() * filter_size) + i) * group_size()) + local_id()],
          cast<f32>(load(weights[(filter * filter_size) + i])));
  }
}

// A pixel is loaded once for all the taps of a row that see it.
IRON_KERNEL(direct_depthwise, Tensor<T> x, Tensor<f32> by_tap, Tensor<T> out, Scalar<u32> height,
            Scalar<u32> width, Scalar<u32> out_height, Scalar<u32> out_width, Scalar<u32> filters,
            Scalar<u32> stride_y, Scalar<u32> padding_y, Scalar<u32> padding_x,
            Scalar<u32> dilation_y, Scalar<u32> taps_y, Constant<u32> taps_x,
            Constant<u32> stride_x, Constant<u32> dilation_x, Constant<u32> strip_length) {
  const unsigned across = taps_x.value_or(3);
  const unsigned stride = stride_x.value_or(1);
  const unsigned length = strip_length.value_or(8);
  std::map<unsigned, std::vector<std::pair<unsigned, unsigned>>> outputs_and_taps;  // By pixel.
  for (unsigned k = 0; k < length * across; ++k) {
    const unsigned offset = (k / across * stride) + (k % across * dilation_x.value_or(1));
    outputs_and_taps[offset].emplace_back(k / across, k % across);
  }

  const OutputSpan span(out_height, out_width, length);
  span.write<T>(out, filters, 1, [&](const auto& column, const auto& block, const auto& filter) {
    const auto left = (column * stride) - padding_x;
    Run<> sums(length);
    for (const auto tap_y : range(0, taps_y)) {
      const auto row = (span.row() * stride_y) + (tap_y * dilation_y) - padding_y;
      const auto first_factor = (((block * taps_y) + tap_y) * across * direct_lanes) + local_id();
      Run<> factors;
      for (unsigned tap = 0; tap < across; ++tap)
        factors.push_back(load(by_tap[cast<u64>(first_factor) + (tap * direct_lanes)]));
      const auto first = (((((span.image() * height) + row) * width) + left) * filters) + filter;
      for (const auto& [offset, uses] : outputs_and_taps) {
        Value<f32> pixel;
        IRON_IF(left + offset < select(row < height, width, 0)) {
          pixel = cast<f32>(load(x[first + (offset * filters)]));
        }
        for (const auto& [output, tap] : uses)
          sums[output] = fma(pixel, factors[tap], sums[output]);
      }
    }
    return sums;
  });
}

// All filters read the same pixels, which the group first widens and pads.
IRON_KERNEL(direct_stem, Tensor<T> x, Tensor<f32> by_tap, Tensor<T> out, Scalar<u32> height,
            Scalar<u32> width, Scalar<u32> out_height, Scalar<u32> out_width, Scalar<u32> filters,
            Scalar<u32> stride_y, Scalar<u32> padding_y, Scalar<u32> padding_x,
            Scalar<u32> dilation_y, Constant<u32> taps_y, Constant<u32> taps_x,
            Constant<u32> stride_x, Constant<u32> strip_length, Constant<u32> channels,
            Constant<u32> thread_filters) {
  const unsigned down = taps_y.value_or(3);
  const unsigned across = taps_x.value_or(3);
  const unsigned length = strip_length.value_or(6);
  const unsigned depth = channels.value_or(3);
  const unsigned own = thread_filters.value_or(1);
  const unsigned output_step = stride_x.value_or(1) * depth;
  const OutputSpan span(out_height, out_width, length);
  const unsigned seen = ((span.outputs() - 1) * output_step) + (across * depth);
  const unsigned pitch = (seen + direct_lanes - 1) / direct_lanes * direct_lanes;
  const auto patch = shared<f32>(std::size_t{down} * pitch);
  for (const auto tap_y : range(0, down)) {
    const auto row = (span.row() * stride_y) + (tap_y * dilation_y) - padding_y;
    for (const auto first : range(0, pitch, direct_lanes)) {
      const auto i = first + local_id();
      const auto place = (span.start() * output_step) - (padding_x * depth) + i;
      const auto value = load(x[(((span.image() * height) + row) * width * depth) + place],
                              (row < height) & (place < width * depth));
      store(patch[(tap_y * pitch) + i], cast<f32>(value));
    }
  }
  barrier();

  // Indices have 64 bits, so that their constant terms cost nothing.
  span.write<T>(out, filters, own, [&](const auto& column, const auto& block, const auto&) {
    const unsigned line_factors = across * depth * own * direct_lanes;
    Run<> sums(std::size_t{length} * own);
    for (const auto tap_y : range(0, down)) {
      Value<u64> pixels = cast<u64>((tap_y * pitch) + ((column - span.start()) * output_step));
      const auto first = cast<u64>((((block * down) + tap_y) * line_factors) + local_id());
      for (const auto i : range<u64>(0, line_factors, own * direct_lanes)) {
        for (unsigned k = 0; k < length * own; ++k) {
          const auto factor = load(by_tap[first + i + (k % own * direct_lanes)]);
          sums[k] = fma(load(patch[pixels + (k / own * output_step)]), factor, sums[k]);
        }
        pixels += 1;
      }
    }
    return sums;
  });
}

bool is_direct(const DeviceInfo& device, const ConvSizes& sizes) {
  const bool is_separate = sizes.channels == 1 && sizes.filters == 1;
  const bool is_stem = sizes.groups == 1 && sizes.channels >= 1 && sizes.channels <= 4 &&
                       sizes.axes[1].dilation == 1;
  const auto is_small = [](const ConvAxis& axis) {
    return std::max(axis.window(), axis.stride) <= widest_direct_window &&
           axis.padded_size() <= 1U << 28;
  };
  return is_cpu(device) && (is_separate || is_stem) && sizes.out()[-1] >= direct_lanes &&
         std::ranges::all_of(sizes.axes, is_small);
}

void add_direct(Plan& plan, const ConvSizes& sizes) {
  const DType dt = plan.operand("x").dtype;
  const auto& [y, x] = sizes.axes;
  const std::size_t filters = sizes.out()[-1];
  const bool is_stem = sizes.groups == 1;
  const std::size_t own = is_stem && filters % (std::size_t{2} * direct_lanes) == 0 ? 2 : 1;
  const std::size_t blocks = ceil_div(filters, own * direct_lanes);
  const std::size_t filter_size = sizes.taps() * sizes.channels;
  plan.scratch("by_tap", blocks * filter_size * own * direct_lanes, f32);
  plan.launch(filters_by_tap::kernel_ir_for(dt), Grid::groups(blocks, own * direct_lanes),
              {"weights", "by_tap", filters, filter_size});

  // About eight sums keep both FMA units busy, and AVX2 has registers for twelve.
  const std::size_t eight_or_so = ceil_div(x.outputs(), 7) == ceil_div(x.outputs(), 8) ? 7 : 8;
  const std::size_t length = own == 2 ? 6 : eight_or_so;
  const std::size_t spans = ceil_div(x.outputs(), strips_in_span * length);
  Plan::Launch launch{
      is_stem ? direct_stem::kernel_ir_for(dt) : direct_depthwise::kernel_ir_for(dt),
      Grid::groups(sizes.batch * y.outputs() * spans, direct_lanes),
      {"x", "by_tap", "out", y.size, x.size, y.outputs(), x.outputs(), filters, y.stride, y.padding,
       x.padding, y.dilation},
      {{"taps_x", x.taps}, {"stride_x", x.stride}, {"strip_length", length}}};
  if (is_stem) {
    launch.constants.set("taps_y", y.taps);
    launch.constants.set("channels", sizes.channels);
    launch.constants.set("thread_filters", own);
  } else {
    launch.arguments.emplace_back(y.taps);
    launch.constants.set("dilation_x", x.dilation);
  }
  plan.add(std::move(launch));
}

}  // namespace iron::kernels
