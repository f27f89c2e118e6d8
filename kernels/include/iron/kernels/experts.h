// A mixture of experts: routing, a product for each expert, and combining.
//
// Each of a token's k choices gets a *slot*, and an expert's slots follow one another.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

#include <optional>

namespace iron::kernels {

/// Choose each token's `k` experts of the greatest logits, and sort the choices into slots
///
/// | `logits`  | (tokens, experts) | f32, f16 or bf16, with up to 1,024 experts            |
/// | `weights` | (tokens, k)       | f32: the softmax of each choice, the greatest first    |
/// | `slots`   | (tokens, k)       | u32: the slot of each choice                           |
/// | `rows`    | (tokens * k)      | u32: the token of each slot, rising within each expert |
/// | `ends`    | (experts)         | u32: one past each expert's last slot                  |
///
/// Of equal logits the first wins. With `renormalize` the softmax is over the chosen experts alone.
IRON_API void route_tokens(const Queue& queue, const TensorView& logits, const TensorView& weights,
                           const TensorView& slots, const TensorView& rows, const TensorView& ends,
                           std::size_t k, bool renormalize = true);

/// Set `out[s]` to `x[rows[s]]` times the transpose of `weights[e]`, for each slot `s` from
/// `ends[e - 1]` up to `ends[e]`
///
/// | `x`       | (tokens, k)                                          |
/// | `weights` | (experts, n, k), whose rows or columns are contiguous |
/// | `ends`    | (experts), in u32                                    |
/// | `rows`    | (slots), in u32. If absent, slot `s` takes `x[s]`.    |
/// | `out`     | (slots, n)                                           |
///
/// Floats have one dtype: f32, f16 or bf16. An end is held between the one before it and the number
/// of slots. Slots past the last end get zeros, and a row past the end of `x` counts as zeros.
IRON_API void grouped_matmul(const Queue& queue, const TensorView& x, const TensorView& weights,
                             const TensorView& ends, const std::optional<TensorView>& rows,
                             const TensorView& out);

/// Set `out[t]` to the sum of `weights[t, i] * x[slots[t, i]]`, in f32 and in the order of `i`
///
/// `x` is (slots, n), `out` is (tokens, n), and the others are as `route_tokens` writes them. A
/// slot past the end of `x` adds nothing.
IRON_API void combine_experts(const Queue& queue, const TensorView& x, const TensorView& slots,
                              const TensorView& weights, const TensorView& out);

}  // namespace iron::kernels
