// The loss of a classifier or a language model, with its gradient.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

#include <optional>

namespace iron::kernels {

/// Write `log(sum(exp(row))) - row[target]` for each row of `logits`, of shape (..., n)
///
/// `targets` is i32 or i64, `losses` is f32, and both have the shape (...). A negative target marks
/// a row to ignore, whose loss is 0. One of `n` or more gives NaN.
IRON_API void cross_entropy(const Queue& queue, const TensorView& logits, const TensorView& targets,
                            const TensorView& losses);

/// Do the same, and in the same pass write each loss's gradient, times its f32 in `d_losses`
///
/// `d_logits` may be `logits` itself, which spares a model with a large vocabulary that memory.
IRON_API void cross_entropy_with_gradient(const Queue& queue, const TensorView& logits,
                                          const TensorView& targets,
                                          const std::optional<TensorView>& d_losses,
                                          const TensorView& losses, const TensorView& d_logits);

}  // namespace iron::kernels
