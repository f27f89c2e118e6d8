// Normalisations along the last axis, in f32 arithmetic.
//
// Every tensor has the dtype of `x`: f32, f16 or bf16. `weight` and `bias` are as long as a row,
// and the others have the shape of `x`.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

#include <optional>

namespace iron::kernels {

/// Compute `x / sqrt(mean(x²) + epsilon) * weight`
IRON_API void rms_norm(const Queue& queue, const TensorView& x, const TensorView& weight,
                       const TensorView& out, float epsilon = 1e-6f);

/// Compute `(x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias`
IRON_API void layer_norm(const Queue& queue, const TensorView& x, const TensorView& weight,
                         const TensorView& bias, const TensorView& out, float epsilon = 1e-5f);

/// Write `x + residual` to `sum`, and the `rms_norm` of that, as it was rounded, to `out`
IRON_API void add_rms_norm(const Queue& queue, const TensorView& x, const TensorView& residual,
                           const TensorView& weight, const TensorView& sum, const TensorView& out,
                           float epsilon = 1e-6f);

/// Write `x + residual` to `sum`, and the `layer_norm` of that, as it was rounded, to `out`
IRON_API void add_layer_norm(const Queue& queue, const TensorView& x, const TensorView& residual,
                             const TensorView& weight, const TensorView& bias,
                             const TensorView& sum, const TensorView& out, float epsilon = 1e-5f);

/// Write the gradients of `rms_norm`, given that of its result
///
/// For `add_rms_norm`, pass its `sum` as `x` and that one's gradient as `d_sum`. `d_x` is then the
/// gradient of both terms.
IRON_API void rms_norm_backward(const Queue& queue, const TensorView& x, const TensorView& weight,
                                const TensorView& d_out, const std::optional<TensorView>& d_sum,
                                const TensorView& d_x, const TensorView& d_weight,
                                float epsilon = 1e-6f);

/// Do the same for `layer_norm` and `add_layer_norm`
IRON_API void layer_norm_backward(const Queue& queue, const TensorView& x, const TensorView& weight,
                                  const TensorView& d_out, const std::optional<TensorView>& d_sum,
                                  const TensorView& d_x, const TensorView& d_weight,
                                  const TensorView& d_bias, float epsilon = 1e-5f);

}  // namespace iron::kernels
