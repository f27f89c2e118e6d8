// A group's tile of a product, summed one step of the depth at a time.
#pragma once

#include <iron/iron.h>

namespace iron::kernels {

struct ProductTile {
  ProductTile(const Constant<u32>& tile_height, const Constant<u32>& tile_width,
              const Constant<u32>& tile_depth, const Constant<boolean>& tile_transposed)
      : height(tile_height.value_or(64)),
        width(tile_width.value_or(64)),
        depth(tile_depth.value_or(32)),
        is_transposed(tile_transposed.value_or(false)) {}

  unsigned height;
  unsigned width;
  unsigned depth;
  bool is_transposed;  ///< Whether it is summed so, as `product_choices` explains
};

template <DType Sum = f32>
class ProductSum {
 public:
  explicit ProductSum(const ProductTile& tile)
      : is_transposed_(tile.is_transposed),
        sum_(is_transposed_ ? TileShape(tile.width, tile.height)
                            : TileShape(tile.height, tile.width)) {}

  template <DType T>
  void add(const Tile<T>& left, const Tile<T>& right, Precision precision = Precision::full) {
    sum_ += is_transposed_ ? dot(transpose(right), transpose(left), precision)
                           : dot(left, right, precision);
  }

  Tile<Sum> total() const { return is_transposed_ ? transpose(sum_) : sum_; }

 private:
  bool is_transposed_;
  Tile<Sum> sum_;
};

}  // namespace iron::kernels
