// Weights in 4 or 8 bits each.
//
// The last axis is cut into blocks, and a weight is `scale * code + offset`, with an unsigned code
// of its own and the scale and offset of its block. A row is padded to whole blocks with codes of
// 0. `codes` is u32, with the first code of a word in its lowest bits. `scales` holds the scale and
// then the offset of each block, in the dtype of the weights: f32, f16 or bf16.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

/// How weights are quantised
struct IRON_API QuantFormat {
  unsigned bits = 4;    ///< Of a code: 4 or 8
  unsigned block = 64;  ///< The weights that share a scale and an offset: 32, 64, 128 or 256

  /// Return (..., words in a row) for weights of shape (..., n)
  Shape codes_shape(const Shape& weights) const;

  /// Return (..., blocks in a row, 2) for weights of shape (..., n)
  Shape scales_shape(const Shape& weights) const;
};

/// Give each weight the nearest code, which is within half of its block's scale
///
/// A block's offset is its least weight, and its scale is its range over the highest code, rounded
/// up. If that range is not finite in f32, or the block holds a NaN, its scale is NaN.
IRON_API void quantize(const Queue& queue, const TensorView& weights, const TensorView& codes,
                       const TensorView& scales, QuantFormat format = {});

/// Work the weights out again. Their shape says how much of each row is padding.
IRON_API void dequantize(const Queue& queue, const TensorView& codes, const TensorView& scales,
                         const TensorView& weights, QuantFormat format = {});

/// Multiply quantised weights of shape (rows, n) by `x`, of shape (n), into `out`, of shape (rows)
///
/// `x` and `out` have the dtype of `scales`. Sums are kept in f32, and weights are not rounded. An
/// infinity in `x` may give NaN, because scales and offsets are applied to sums of products.
IRON_API void quantized_gemv(const Queue& queue, const TensorView& codes, const TensorView& scales,
                             const TensorView& x, const TensorView& out, QuantFormat format = {});

/// Multiply `x`, of shape (..., n), by the transpose of quantised weights of shape (rows, n), into
/// `out`, of shape (..., rows)
///
/// `x` and `out` have the dtype of `scales`. Sums are kept in f32. One row of `x` goes to
/// `quantized_gemv`. For more, each weight is rounded to that dtype, as by `dequantize`.
IRON_API void quantized_matmul(const Queue& queue, const TensorView& codes,
                               const TensorView& scales, const TensorView& x, const TensorView& out,
                               QuantFormat format = {});

}  // namespace iron::kernels
