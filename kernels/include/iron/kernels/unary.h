// Functions of each element, in f32 arithmetic with one rounding at the end.
//
// `out` has the shape and dtype of `x`: f32, f16 or bf16. It may be `x` itself.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

IRON_API void abs(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void negative(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void exp(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void log(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void sqrt(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void rsqrt(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void sin(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void cos(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void tanh(const Queue& queue, const TensorView& x, const TensorView& out);
IRON_API void erf(const Queue& queue, const TensorView& x, const TensorView& out);

/// Compute `1 / (1 + exp(-x))`
IRON_API void sigmoid(const Queue& queue, const TensorView& x, const TensorView& out);

/// Replace what is negative with 0, and keep a NaN
IRON_API void relu(const Queue& queue, const TensorView& x, const TensorView& out);

/// Compute `x * sigmoid(x)`. This and the two below give -0 for -infinity.
IRON_API void silu(const Queue& queue, const TensorView& x, const TensorView& out);

/// Compute `x * (1 + erf(x / sqrt(2))) / 2`
IRON_API void gelu(const Queue& queue, const TensorView& x, const TensorView& out);

/// Compute `x * (1 + tanh(sqrt(2 / π) * (x + 0.044715 x³))) / 2`
IRON_API void gelu_tanh(const Queue& queue, const TensorView& x, const TensorView& out);

}  // namespace iron::kernels
