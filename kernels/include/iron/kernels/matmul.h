// Products of matrices.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

struct MatmulOptions {
  bool transpose_a = false;  ///< `a` is stored as (..., k, m)
  bool transpose_b = false;  ///< `b` is stored as (..., n, k), as a linear layer's weights are
  bool allow_tf32 = false;   ///< f32 operands may be cut to 10 bits of fraction, for tensor cores
};

/// Multiply `a`, of shape (..., m, k), by `b`, of shape (..., k, n), into `out`, of shape (..., m,
/// n)
///
/// The leading axes broadcast. All have one dtype: f32, f16 or bf16. Sums are kept in f32.
IRON_API void matmul(const Queue& queue, const TensorView& a, const TensorView& b,
                     const TensorView& out, const MatmulOptions& options = {});

}  // namespace iron::kernels
