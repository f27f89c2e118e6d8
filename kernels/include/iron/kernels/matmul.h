// Products of matrices.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

#include <optional>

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

/// Multiply `a`, of shape (m, k), by the transpose of `b`, of shape (n, k), and by their scales
///
/// Both are f8e4m3, f8e5m2 or i8. `out` is (m, n), in f32, f16 or bf16, or in i32 for the exact
/// sums of i8 with no scales. Scales are f32, and their shape says what each one covers:
///
/// | () or (1)                       | The whole operand             |
/// | (rows) or (rows, 1)             | A row                         |
/// | (rows, ceil(k / 128))           | 128 elements of a row         |
/// | (ceil(rows / 128), ceil(k / 128)) | A block of 128 by 128 elements |
IRON_API void scaled_matmul(const Queue& queue, const TensorView& a,
                            const std::optional<TensorView>& a_scales, const TensorView& b,
                            const std::optional<TensorView>& b_scales, const TensorView& out);

}  // namespace iron::kernels
