// What a linear layer does round its product, whichever kernel does that.
#pragma once

#include <bit>

#include "activations.h"
#include "tiling.h"

namespace iron::kernels {

/// A kernel takes all of it as one `Constant<u64>`
struct LayerSteps {
  std::uint16_t unused = 0;
  Activation activation = Activation::none;
  bool normalizes = false;
  bool has_bias = false;
  bool is_gated = false;
  bool has_residual = false;
  bool residual_is_out = false;

  static LayerSteps from(const Constant<u64>& constant) {
    return std::bit_cast<LayerSteps>(constant.value_or(0));
  }
  std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }

  /// The rows of weights that make one result
  unsigned parts() const { return is_gated ? 2 : 1; }

  /// Return the result, given functions for each part's sum and bias, and for the residual
  template <class Sum, class Bias, class Residual>
  auto finish(const Sum& sum, const Bias& bias, const Residual& residual) const {
    const auto biased = [&](unsigned part) {
      return has_bias ? sum(part) + cast<f32>(bias(part)) : sum(part);
    };
    auto result = activate(activation, biased(0));
    if (is_gated) result *= biased(1);
    if (has_residual) result += cast<f32>(residual());
    return result;
  }
};

/// A plan's rows, and the packed weights that they are multiplied by
struct LayerProduct {
  const char* x;
  std::size_t x_stride;
  const char* weights;
  ProductSizes sizes;
};

/// Add the launches that write "out". The other tensors have `linear`'s names.
void add_layer(Plan& plan, const DeviceInfo& device, const LayerProduct& product, LayerSteps steps,
               float epsilon);

/// Do that for one row, which alone can be normalised on the way
void add_vector_layer(Plan& plan, const DeviceInfo& device, const LayerProduct& product,
                      LayerSteps steps, float epsilon);

/// Return the pieces into which `add_layer` folds each of a few packed rows, or 1
unsigned count_folds(const DeviceInfo& device, DType dt, const ProductSizes& sizes,
                     unsigned products);

}  // namespace iron::kernels
