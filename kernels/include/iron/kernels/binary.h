// Functions of pairs of elements, in f32 arithmetic with one rounding at the end.
//
// All three tensors have one dtype: f32, f16 or bf16. `a` and `b` broadcast to the shape of `out`,
// as in NumPy. `out` may be either of them.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

IRON_API void add(const Queue& queue, const TensorView& a, const TensorView& b,
                  const TensorView& out);
IRON_API void subtract(const Queue& queue, const TensorView& a, const TensorView& b,
                       const TensorView& out);
IRON_API void multiply(const Queue& queue, const TensorView& a, const TensorView& b,
                       const TensorView& out);
IRON_API void divide(const Queue& queue, const TensorView& a, const TensorView& b,
                     const TensorView& out);
IRON_API void power(const Queue& queue, const TensorView& a, const TensorView& b,
                    const TensorView& out);

/// A NaN on either side gives NaN
IRON_API void maximum(const Queue& queue, const TensorView& a, const TensorView& b,
                      const TensorView& out);
IRON_API void minimum(const Queue& queue, const TensorView& a, const TensorView& b,
                      const TensorView& out);

/// Compute `silu(a) * b`
IRON_API void swiglu(const Queue& queue, const TensorView& a, const TensorView& b,
                     const TensorView& out);

/// Compute `gelu_tanh(a) * b`
IRON_API void geglu(const Queue& queue, const TensorView& a, const TensorView& b,
                    const TensorView& out);

}  // namespace iron::kernels
