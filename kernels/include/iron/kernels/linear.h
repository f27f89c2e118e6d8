// A linear layer, with what a transformer does before and after it.
#pragma once

#include <iron/kernels/activation.h>

#include <optional>

namespace iron::kernels {

/// The steps, in their order. Each is left out by default.
struct LinearOptions {
  std::optional<TensorView> norm_weight = std::nullopt;  ///< (k): first take the `rms_norm` of `x`
  float epsilon = 1e-6f;                                 ///< That norm's
  std::optional<TensorView> bias = std::nullopt;         ///< One for each row of `weights`
  Activation activation = Activation::none;

  /// `weights` has 2n rows. The first n results are activated, and multiplied by the others.
  bool gated = false;

  std::optional<TensorView> residual = std::nullopt;  ///< Added last. It may be `out` itself.
};

/// Multiply `x`, of shape (..., k), by the transpose of `weights`, of shape (n, k), into `out`, of
/// shape (..., n)
///
/// All have one dtype: f32, f16 or bf16. Sums stay in f32 through every later step. One row of `x`
/// takes one launch, which normalises as it multiplies. More are normalised, and rounded, first.
IRON_API void linear(const Queue& queue, const TensorView& x, const TensorView& weights,
                     const TensorView& out, const LinearOptions& options = {});

}  // namespace iron::kernels
