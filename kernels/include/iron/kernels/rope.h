// Rotary position embedding.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

/// Which two elements of a head turn together
enum class RopePairs : std::uint8_t {
  halves,       ///< i and i + pairs, as in GPT-NeoX
  interleaved,  ///< 2i and 2i + 1, as in GPT-J
};

/// Turn each pair `(a, b)` into `(a cos - b sin, a sin + b cos)`, in f32 arithmetic
///
/// `x` and `out` are (..., tokens, heads, size), in f32, f16 or bf16. `cos` and `sin` are (tokens,
/// pairs) in f32, and serve every head and every leading index. Elements past the first `2 * pairs`
/// of a head are copied. For tokens at scattered positions, `gather` the rows of longer tables.
IRON_API void rope(const Queue& queue, const TensorView& x, const TensorView& cos,
                   const TensorView& sin, const TensorView& out,
                   RopePairs pairing = RopePairs::halves);

/// Turn each pair back, which gives the gradient of `rope` from that of its result
IRON_API void rope_backward(const Queue& queue, const TensorView& d_out, const TensorView& cos,
                            const TensorView& sin, const TensorView& d_x,
                            RopePairs pairing = RopePairs::halves);

}  // namespace iron::kernels
