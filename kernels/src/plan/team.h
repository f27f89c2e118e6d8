// The threads that share a row: a whole group, or a few lanes of a SIMD-group if rows are short.
#pragma once

#include <algorithm>
#include <bit>

#include "plan/plan.h"

namespace iron::kernels {

class Team {
 public:
  /// `size` is a power of two
  explicit Team(std::size_t size) : size_(static_cast<unsigned>(size)) {}

  /// Choose a team for rows of so many runs, with about `per_thread` for each thread of a GPU
  static Team choose(const DeviceInfo& device, std::size_t runs, std::size_t per_thread) {
    if (is_cpu(device)) return Team(runs < simd_size ? 1 : 2 * simd_size);
    return Team(std::min<std::size_t>(std::bit_ceil(ceil_div(runs, per_thread)), 256));
  }

  unsigned size() const { return size_; }

  /// Return a grid with this many teams, and perhaps a few more to fill the last group
  Grid grid(std::size_t teams) const {
    return Grid::linear(teams * size_, is_group() ? size_ : 4 * simd_size);
  }

  Value<u32> id() const { return is_group() ? group_id<0>() : program_id<0>() / size_; }
  Value<u32> member() const { return is_group() ? local_id<0>() : local_id<0>() % size_; }

  /// Whether this is one of the teams that `grid` was asked for
  Value<boolean> is_among(const Value<u32>& teams) const {
    return is_group() ? Value<boolean>(true) : id() < teams;
  }

  template <DType D>
  Value<D> sum(const Value<D>& x) const {
    if (is_group()) return group_sum(x);
    return butterfly(x, [](const auto& a, const auto& b) { return a + b; });
  }

  template <DType D>
  Value<D> max(const Value<D>& x) const {
    if (is_group()) return group_max(x);
    return butterfly(x, [](const auto& a, const auto& b) { return iron::max(a, b); });
  }

 private:
  bool is_group() const { return size_ > simd_size; }

  template <DType D, class Combine>
  Value<D> butterfly(Value<D> x, const Combine& combine) const {
    for (unsigned distance = 1; distance < size_; distance *= 2)
      x = combine(x, simd_shuffle_xor(x, distance));
    return x;
  }

  unsigned size_;
};

}  // namespace iron::kernels
