// What attention over whole sequences and from single tokens share.
#pragma once

#include <limits>
#include <optional>

#include "plan/plan.h"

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

  Tile<f32> scores(const View<T>& keys, const Value<u32>& first, unsigned count) const {
    const auto keys_from = [&](const Value<u32>& column) {
      return transpose(load(keys(first, column), {count, tile_.columns}));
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

/// For each row, the mean of the values seen so far, weighted by `exp2(factor * score)`
class SoftmaxMean {
 public:
  // A finite peak spares rows whose scores are all -infinity from `infinity - infinity`.
  SoftmaxMean(TileShape shape, const Value<f32>& factor)
      : factor_(factor),
        sum_(shape),
        peak_({shape.rows, 1}, std::numeric_limits<float>::lowest()),
        total_({shape.rows, 1}) {}

  template <DType T>
  void add(const Tile<f32>& scores, const Corner<T>& values) {
    const auto peak = iron::max(peak_, row_max(scores) * factor_);
    const auto weights = exp2(fma(scores, factor_, -peak));
    const auto decay = exp2(peak_ - peak);
    total_ = (total_ * decay) + row_sum(weights);
    sum_ = (sum_ * decay) + dot(cast<T>(weights), load(values, {scores.columns(), sum_.columns()}));
    peak_ = peak;
  }

  /// Return the means, or zeros for a row that has no weight
  Tile<f32> mean() const { return sum_ * select(total_ == 0.0f, 0.0f, 1.0f / total_); }

  /// Return what the weights add up to, once each is divided by `exp2(peak())`
  const Tile<f32>& total() const { return total_; }
  const Tile<f32>& peak() const { return peak_; }

 private:
  Value<f32> factor_;
  Tile<f32> sum_;
  Tile<f32> peak_;
  Tile<f32> total_;
};

/// The sizes of an attention. The heads of all sequences are counted together.
struct AttentionSizes {
  std::size_t key_heads;
  std::size_t sharing;  ///< Heads of queries for each head of keys
  std::size_t queries;
  std::size_t keys;
  std::size_t size;
  std::size_t value_size;

  std::size_t heads() const { return key_heads * sharing; }
};

struct AttentionCall {
  AttentionSizes sizes;
  float factor;  ///< What turns a score into a power of two
  Plan plan;     ///< With `q`, `k`, `v` and `out`, and no launch yet

  std::size_t results() const { return sizes.heads() * sizes.queries * sizes.value_size; }
};

/// Check the arguments against each other. `q` has no axis of queries if there is `one_token`.
AttentionCall open_attention(const Layouts& layouts, DType dt, const Shape& q, const Shape& k,
                             const Shape& v, float scale, bool one_token);

/// The strides of a tensor of (..., heads, rows, size)
struct HeadStrides {
  std::size_t sequence;
  std::size_t head;
  std::size_t row;
  bool is_packed;
};

/// Return them for a plan's tensor, as its kernels will see it
HeadStrides take_heads(Plan& plan, const char* name);

/// Return the scale that was given, or the default for this `q`
float scale_or_default(std::optional<float> scale, const Shape& q);

/// Return the columns of the tile that holds a head of this size, or one piece of it
std::size_t head_tile(const DeviceInfo& device, DType dt, std::size_t size);

/// Whether a GPU's shared memory holds the queries, their weights, and two steps' keys and values
bool tiles_fit(const DeviceInfo& device, DType dt, TileShape scores, std::size_t depth,
               std::size_t width);

}  // namespace iron::kernels
