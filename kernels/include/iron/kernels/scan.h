// Running sums, and the recurrence of a state-space model.
#pragma once

#include <iron/kernels/queue.h>
#include <iron/kernels/tensor_view.h>

#include <optional>

namespace iron::kernels {

/// Sum each element with those before it along the last axis
///
/// `out` has the shape and dtype of `x`: f32, f16 or bf16. Sums are kept in f32, and a device gives
/// the same bits on every run.
IRON_API void cumsum(const Queue& queue, const TensorView& x, const TensorView& out);

struct SelectiveScanOptions {
  std::optional<TensorView> skip = std::nullopt;   ///< (channels), in f32: adds `skip * x` to `out`
  std::optional<TensorView> gate = std::nullopt;   ///< Like `x`: then multiplies by `silu(gate)`
  std::optional<TensorView> start = std::nullopt;  ///< The state before the first token, or zeros
  bool softplus = false;                           ///< Whether a step is `log(1 + exp(delta))`
};

/// Run Mamba's recurrence along the tokens of each sequence, in f32:
/// `state = exp(delta * a) * state + delta * b * x`, and `out = sum(c * state)`
///
/// | `x`, `delta`, `out` | (..., tokens, channels) | f32, f16 or bf16                        |
/// | `a`                 | (channels, states)      | f32, with up to 256 states              |
/// | `b`, `c`            | (..., tokens, states)   | As `x`                                  |
/// | `state`             | (..., channels, states) | f32: the last one, which may be `start` |
IRON_API void selective_scan(const Queue& queue, const TensorView& x, const TensorView& delta,
                             const TensorView& a, const TensorView& b, const TensorView& c,
                             const TensorView& out, const TensorView& state,
                             const SelectiveScanOptions& options = {});

}  // namespace iron::kernels
