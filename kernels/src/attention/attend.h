// The steps that attention's kernels share: scoring, and a softmax that takes a tile at a time.
#pragma once

#include <limits>
#include <numbers>
#include <optional>

#include "attention/keys.h"

namespace iron::kernels {

/// A group's rows of queries, to be scored against one tile of keys after another
template <DType T>
class Queries {
 public:
  /// Hold the rows from `row` on, if `size` is within the tile. Else each use loads them in pieces.
  Queries(const View<T>& view, const Value<u32>& row, const Value<u32>& size, TileShape tile,
          bool in_pieces)
      : view_(view), row_(row), size_(size), tile_(tile) {
    if (!in_pieces) held_.emplace(load(view(row, 0), tile));
  }

  Tile<f32> scores(const RowLoader<T>& keys, unsigned count) const {
    const auto keys_from = [&](const Value<u32>& column) {
      return transpose(keys(column, tile_.columns));
    };
    if (held_) return dot(*held_, keys_from(0));
    Tile<f32> sum({tile_.rows, count});
    for (const auto column : range(0, size_, tile_.columns))
      sum += dot(load(view_(row_, column), tile_), keys_from(column));
    return sum;
  }

 private:
  View<T> view_;
  Value<u32> row_;
  Value<u32> size_;
  TileShape tile_;
  std::optional<Tile<T>> held_;
};

/// Return `tanh(factor * scores)`. A GPU's own tanh is too coarse to multiply by a cap.
inline Tile<f32> soft_capped(const Tile<f32>& scores, const Value<f32>& factor) {
  return 1.0f - (2.0f / (exp2(scores * (factor * (2 * std::numbers::log2e_v<float>))) + 1.0f));
}

/// For each row, the mean of the values seen so far, weighted by `exp2(factor * score)`
class SoftmaxMean {
 public:
  // A finite peak spares rows whose scores are all -infinity from `infinity - infinity`.
  SoftmaxMean(TileShape shape, const Value<f32>& factor)
      : factor_(factor),
        sum_(shape),
        peak_({shape.rows, 1}, std::numeric_limits<float>::lowest()),
        total_({shape.rows, 1}) {}

  /// Start with a value of zero, whose weight is `exp(sinks)`
  void start_with(const Tile<f32>& sinks) {
    const auto power = sinks * std::numbers::log2e_v<float>;
    peak_ = iron::max(peak_, power);
    total_ = exp2(power - peak_);
  }

  template <DType T>
  void add(const Tile<f32>& scores, const RowLoader<T>& values, const Value<u32>& column) {
    const auto peak = iron::max(peak_, row_max(scores) * factor_);
    const auto weights = exp2(fma(scores, factor_, -peak));
    const auto decay = exp2(peak_ - peak);
    total_ = (total_ * decay) + row_sum(weights);
    sum_ = (sum_ * decay) + dot(cast<T>(weights), values(column, sum_.columns()));
    peak_ = peak;
  }

  /// Return the means, or zeros for a row that has no weight
  Tile<f32> mean() const { return sum_ * select(total_ == 0.0f, 0.0f, 1.0f / total_); }

  /// Return the base-2 logarithm of what the weights add up to
  Tile<f32> log2_total() const { return peak_ + log2(total_); }

  /// Return what the weights add up to, once each is divided by `exp2(peak())`
  const Tile<f32>& total() const { return total_; }
  const Tile<f32>& peak() const { return peak_; }

 private:
  Value<f32> factor_;
  Tile<f32> sum_;
  Tile<f32> peak_;
  Tile<f32> total_;
};

}  // namespace iron::kernels
