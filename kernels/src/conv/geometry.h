// Which pixels a convolution's taps see.
#pragma once

#include <iron/kernels/conv.h>

#include <array>
#include <cstddef>

namespace iron::kernels {

/// The height or the width. Tap `t` of output `o` sees pixel `o * stride + t * dilation - padding`.
struct ConvAxis {
  std::size_t size;
  std::size_t taps;
  std::size_t stride;
  std::size_t padding;
  std::size_t dilation;

  std::size_t padded_size() const { return size + (2 * padding); }
  std::size_t window() const { return (dilation * (taps - 1)) + 1; }
  std::size_t outputs() const { return ((padded_size() - window()) / stride) + 1; }
  bool is_pointwise() const { return taps == 1 && stride == 1 && padding == 0; }
};

struct ConvSizes {
  std::size_t batch;
  std::array<ConvAxis, 2> axes;
  std::size_t groups;
  std::size_t channels;  ///< In each group
  std::size_t filters;   ///< In each group

  std::size_t taps() const { return axes[0].taps * axes[1].taps; }
  std::size_t positions() const { return batch * axes[0].outputs() * axes[1].outputs(); }
  Shape out() const { return {batch, axes[0].outputs(), axes[1].outputs(), groups * filters}; }
};

/// Check the shapes and options against each other
ConvSizes conv_sizes(const Shape& x, const Shape& weights, const ConvOptions& options);

}  // namespace iron::kernels
