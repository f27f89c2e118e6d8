// Scaled dot-product attention.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

#include <optional>

namespace iron::kernels {

/// What some models do to the scores before their softmax
struct ScoreOptions {
  /// A causal query sees only this many keys, which end with its own. 0 is no limit.
  std::uint32_t window = 0;

  /// A scaled score `s` becomes `soft_cap * tanh(s / soft_cap)`, unless this is 0
  float soft_cap = 0;

  /// (heads), in f32: the scaled score of one more key for each head, whose value is zero
  std::optional<TensorView> sinks = std::nullopt;
};

struct AttentionOptions {
  /// Whether query `i` sees only the keys up to `i + keys - queries`, so that the last sees them
  /// all
  bool causal = false;

  /// What multiplies the scores: a positive number, by default `1 / sqrt(size)`
  std::optional<float> scale = std::nullopt;

  ScoreOptions scores = {};

  /// Where to write, for the backward pass, the logarithm of each query's softmax denominator. It
  /// is f32, and has the shape of `q` without its last axis.
  std::optional<TensorView> log_totals = std::nullopt;
};

/// Where the sequences of a batch lie among its tokens, which FlashAttention calls `cu_seqlens`
///
/// Each is (sequences + 1), in u32: the first token of each sequence, and then the end of the last.
/// A start is held between the one before it and the number of tokens.
struct SequenceStarts {
  TensorView queries;
  TensorView keys;
};

/// The gradients of attention's inputs, which have their shapes and dtype
struct AttentionGradients {
  TensorView d_q;
  TensorView d_k;
  TensorView d_v;
};

/// Write `softmax(scale * q k^T) v` for each head, and never store the scores
///
/// | `q`   | (..., heads, queries, size)       |
/// | `k`   | (..., key_heads, keys, size)      |
/// | `v`   | (..., key_heads, keys, value_size) |
/// | `out` | (..., heads, queries, value_size) |
///
/// `heads` is a multiple of `key_heads`, and consecutive heads share keys and values. All have one
/// dtype: f32, f16 or bf16. Scores and sums are f32, and the weights are rounded to the dtype.
///
/// A query that sees no key, or only scores of -infinity, gets zeros. A key that it does not see
/// may hold anything, but that key's value may be multiplied by zero, so it should be finite.
IRON_API void attention(const Queue& queue, const TensorView& q, const TensorView& k,
                        const TensorView& v, const TensorView& out,
                        const AttentionOptions& options = {});

/// Attend as `attention` does, within each of some sequences of different lengths
///
/// `q` and `out` are (tokens, heads, size), and `k` and `v` are (tokens, key_heads, size). A query
/// that lies in no sequence gets zeros.
IRON_API void varlen_attention(const Queue& queue, const TensorView& q, const TensorView& k,
                               const TensorView& v, const SequenceStarts& starts,
                               const TensorView& out, const AttentionOptions& options = {});

/// Write the gradients of `attention`, or with `starts` those of `varlen_attention`
///
/// Pass that call's tensors and options, whose `log_totals` are now read. The parts of `d_q` are
/// added in f32 in no fixed order, so its last bits can differ between runs. If that must not
/// happen, ask for a `deterministic` one, which is slower unless there are many heads.
IRON_API void attention_backward(const Queue& queue, const TensorView& q, const TensorView& k,
                                 const TensorView& v, const std::optional<SequenceStarts>& starts,
                                 const TensorView& out, const TensorView& d_out,
                                 const AttentionGradients& gradients,
                                 const AttentionOptions& options, bool deterministic = false);

/// Attend as `attention` does, from one new token of each sequence to a cache of keys and values
///
/// | `q`       | (..., heads, size)                     |
/// | `k`       | (..., key_heads, capacity, size)       |
/// | `v`       | (..., key_heads, capacity, value_size) |
/// | `lengths` | (...), in u32 or i32                   |
/// | `out`     | (..., heads, value_size)               |
///
/// A sequence has the first `lengths[...]` of its keys, or all if `lengths` is absent or that is
/// more. The rest of `k` and `v` may hold anything. The keys are split among groups, to fill a GPU.
IRON_API void decode_attention(const Queue& queue, const TensorView& q, const TensorView& k,
                               const TensorView& v, const std::optional<TensorView>& lengths,
                               const TensorView& out, std::optional<float> scale = std::nullopt,
                               const ScoreOptions& scores = {});

}  // namespace iron::kernels
