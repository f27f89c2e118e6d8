// Any number of rows times quantised weights.
#include <bit>

#include "plan/run.h"
#include "products/product_tile.h"
#include "quant_codes.h"
#include "streaming.h"
#include "tiling.h"

using namespace iron;
using namespace iron::kernels;

// Summed transposed, the weights are the left operand, which tensor cores take from the registers
// where it is made.
IRON_KERNEL(quantized_tiles, Tensor<u32> codes, Tensor<T> scales, Tensor<T> x, Tensor<T> out,
            Scalar<u32> tokens, Scalar<u32> rows, Scalar<u32> n, Scalar<u32> first_y,
            Constant<u32> tile_height, Constant<u32> tile_width, Constant<u32> tile_depth,
            Constant<boolean> tile_transposed, Constant<u32> bits, Constant<u32> block,
            Constant<u32> parts, Constant<boolean> streams_weights) {
  fast_math();
  const ProductTile tile(tile_height, tile_width, tile_depth, tile_transposed);
  const unsigned per_word = 32 / bits.value_or(4);
  const unsigned block_size = block.value_or(32);
  const unsigned step_blocks = std::max(tile.depth / block_size, 1U);
  if (parts.value_or(0) > 0) use_split_k(parts.value_or(0));
  const auto token = group_id<0>() * tile.height;
  const auto row = (first_y + group_id<1>()) * tile.width;
  const auto blocks = (n + (block_size - 1)) / block_size;
  const View words(codes, rows, blocks * (block_size / per_word));

  ProductSum sum(tile);
  for (const auto i : range(0, n, tile.depth)) {
    const auto packed = load_tile(words(row, i / per_word), {tile.width, tile.depth / per_word},
                                  streams_weights.value_or(false));
    const auto levels =
        per_word == 8 ? cast<T>(bit_cast<u4>(bit_cast<u8>(packed))) : cast<T>(bit_cast<u8>(packed));
    const auto pairs = load(View(scales, rows, 2 * blocks)(row, i / block_size * 2),
                            {tile.width, 2 * step_blocks});
    const auto [scale, offset] = split(reshape(pairs, {tile.width, step_blocks, 1, 2}));
    const auto weights =
        fma(reshape(levels, {tile.width, step_blocks, tile.depth / step_blocks}), scale, offset);
    sum.add(load(View(x, tokens, n)(token, i), {tile.height, tile.depth}),
            transpose(reshape(weights, {tile.width, tile.depth})));
  }
  store(View(out, tokens, rows)(token, row), cast<T>(sum.total()));
}

namespace {

Constants quantized_choices(const DeviceInfo& device, DType dt, std::size_t tokens,
                            std::size_t rows) {
  const std::size_t height = std::max<std::size_t>(std::bit_ceil(tokens), 16);
  if (is_cpu(device))
    return {{"tile_height", std::min<std::size_t>(height, 256)},
            {"tile_width", 64},
            {"tile_depth", 128},
            {"group", simd_size},
            {"parts", 0}};
  if (!is_hopper(device) || dt == f32)
    return {{"tile_height", std::min<std::size_t>(height, 64)},
            {"tile_width", 64},
            {"tile_depth", 32},
            {"group", 128},
            {"parts", 0}};
  const std::size_t width = tokens <= 64 ? 64 : 128;
  return {{"tile_height", std::min<std::size_t>(height, 256)},
          {"tile_width", width},
          {"tile_depth", tokens <= 64 ? 256 : 128},
          {"group", 2 * width},
          {"parts", tokens <= 64 && rows <= width * device.processors ? 4 : 0}};
}

Plan quantized_matmul_plan(const DeviceInfo& device, DType dt, const Shape& x, const Shape& codes,
                           QuantFormat format) {
  require_dtype("x", dt);
  require_rank("x", x, 1);
  require_rank("codes", codes, 2, 2);
  const std::size_t rows = codes[0];
  const std::size_t n = x[-1];
  const std::size_t tokens = x.without(-1).volume();
  Plan plan;
  plan.input("codes", format.codes_shape({rows, n}), u32);
  plan.input("scales", format.scales_shape({rows, n}), dt);
  plan.input("x", x, dt);
  plan.output("out", x.with(-1, rows), dt);
  if (tokens * rows == 0) return plan;
  if (tokens == 1) {
    add_quantized_gemv(plan, device, format);
    return plan;
  }
  const Constants choices = quantized_choices(device, dt, tokens, rows);
  Constants constants = tile_sides(choices);
  constants.set("tile_transposed", true);
  constants.set("bits", format.bits);
  constants.set("block", format.block);
  constants.set("streams_weights",
                streams_right(device, {1, tokens, rows, n}, format.bits, choices));
  constants.set("parts", choices["parts"]);
  in_parts(ceil_div(rows, choices["tile_width"]), [&](std::size_t first_y, std::size_t y) {
    plan.launch(quantized_tiles::kernel_ir_for(dt),
                Grid::groups({ceil_div(tokens, choices["tile_height"]), y}, choices["group"]),
                {"codes", "scales", "x", "out", tokens, rows, n, first_y}, constants);
  });
  return plan;
}

}  // namespace

void kernels::quantized_matmul(const Queue& queue, const TensorView& codes,
                               const TensorView& scales, const TensorView& x, const TensorView& out,
                               QuantFormat format) {
  run(queue, "quantized_matmul", {{"codes", codes}, {"scales", scales}, {"x", x}, {"out", out}},
      quantized_matmul_plan, x.dtype(), x.shape(), codes.shape(), format);
}

#ifndef IRON_KERNELS_LIBRARY

#include "products/oracle.h"

static TestSetup quantized_test(std::size_t tokens, std::size_t rows, std::size_t n, DType dt,
                                QuantFormat format) {
  const RandomWeights weights(rows, n, dt, format);
  std::vector<double> exact(rows * n);
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const auto [scaled, offset] = weights(i / n, i % n);
    exact[i] = static_cast<float>(scaled + offset);
  }
  const auto x = TestBuffer::random("x", tokens * n, dt);
  const auto term = [=, inputs = x.values(),
                     rounded = TestBuffer::from_values("weights", exact, dt).values()](
                        std::size_t element, std::size_t i) {
    return inputs[(element / rows * n) + i] * rounded[(element % rows * n) + i];
  };
  return sums_test(quantized_matmul_plan(current_device(), dt, {tokens, n},
                                         format.codes_shape({rows, n}), format),
                   {weights.codes(), weights.scales(), x}, n, 0, term);
}

IRON_TEST("quant/gemm_int4", bf16) { return quantized_test(13, 71, 300, dt, {}); }
IRON_TEST("quant/gemm_int8", f16) { return quantized_test(37, 19, 300, dt, {8, 256}); }

#endif
