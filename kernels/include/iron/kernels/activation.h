// Activation functions as an option of other operations, and their gradients.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

/// Each but `none` is the function of that name in `unary.h`
enum class Activation : std::uint8_t { none, relu, silu, gelu, gelu_tanh, sigmoid, tanh };

/// Write the gradient of `activation(x)`, given that of its result
///
/// All have one shape and one dtype: f32, f16 or bf16.
IRON_API void activation_backward(const Queue& queue, const TensorView& x, const TensorView& d_out,
                                  const TensorView& d_x, Activation activation);

/// Write the gradients of `activation(a) * b`, which with `silu` is `swiglu`
IRON_API void gated_backward(const Queue& queue, const TensorView& a, const TensorView& b,
                             const TensorView& d_out, const TensorView& d_a, const TensorView& d_b,
                             Activation activation);

}  // namespace iron::kernels
