// Softmax along the last axis, in f32 arithmetic.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

/// `out` has the shape and dtype of `x`: f32, f16 or bf16
///
/// An element of -infinity gives 0. A row that has nothing else, or has +infinity or a NaN, gives
/// NaNs.
IRON_API void softmax(const Queue& queue, const TensorView& x, const TensorView& out);

/// Write the gradient of `softmax`, given its result and the gradient of that
IRON_API void softmax_backward(const Queue& queue, const TensorView& out, const TensorView& d_out,
                               const TensorView& d_x);

}  // namespace iron::kernels
