// 2-D convolution.
#include <iron/kernels/conv.h>

#include "conv/depthwise.h"
#include "conv/direct.h"
#include "conv/implicit_gemm.h"
#include "plan/run.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

namespace {

Plan conv_plan(const DeviceInfo& device, DType dt, const Shape& x, const Shape& weights,
               const ConvOptions& options) {
  require_dtype("x", dt);
  const ConvSizes sizes = conv_sizes(x, weights, options);
  Plan plan;
  plan.input("x", x, dt);
  plan.input("weights", weights, dt);
  plan.output("out", sizes.out(), dt);
  if (sizes.out().volume() == 0) return plan;
  if (is_direct(device, sizes)) {
    add_direct(plan, sizes);
  } else {
    (is_depthwise(sizes) ? add_depthwise : add_implicit_gemm)(plan, device, sizes);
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

#include "products/oracle.h"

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

IRON_TEST("conv/2d/stem", f32) {
  return conv_test({2, 5, 211, 3}, {32, 3, 3, 3}, dt, {.stride = {2, 2}, .padding = {1, 1}});
}

IRON_TEST("conv/2d/small groups", bf16) {
  return conv_test({2, 5, 7, 9}, {15, 2, 3, 3}, dt, {.padding = {1, 1}, .groups = 3});
}

IRON_TEST("conv/2d/lines of taps", bf16) {
  return conv_test({2, 7, 9, 12}, {20, 3, 5, 12}, dt, {.stride = {1, 2}, .padding = {1, 3}});
}

IRON_TEST("conv/2d/depthwise runs", bf16) {
  return conv_test({2, 20, 23, 40}, {40, 7, 7, 1}, dt, {.padding = {3, 3}, .groups = 40});
}

IRON_TEST("conv/2d/depthwise multiplier", bf16) {
  return conv_test({1, 6, 9, 5}, {15, 2, 3, 1}, dt, {.stride = {1, 2}, .groups = 5});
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
