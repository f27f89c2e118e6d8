// Drawing a token from a model's logits.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

namespace iron::kernels {

/// The filters, in the order that they apply. Each keeps all tokens that tie with the last it
/// keeps.
struct SampleOptions {
  float temperature = 1;    ///< Divides the logits. 0 takes the first of the greatest.
  std::uint32_t top_k = 0;  ///< Keep so many of the likeliest tokens, or with 0 all
  float top_p = 1;          ///< Keep the fewest that have this share of the remaining probability
  float min_p = 0;          ///< Keep those that are at least this share as likely as the likeliest
};

/// Draw a token from each row of `logits`, of shape (..., n), into `out`, of shape (...), in u32
///
/// `uniforms` has an f32 in [0, 1) for each row. The token is the first whose probability, with
/// that of all before it in the row, is more. Probabilities are added as multiples of 2^-31, so the
/// same arguments always give the same token. A NaN counts as -infinity, and a row of nothing else
/// gives 0.
IRON_API void sample(const Queue& queue, const TensorView& logits, const TensorView& uniforms,
                     const TensorView& out, const SampleOptions& options = {});

}  // namespace iron::kernels
