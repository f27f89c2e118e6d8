// The time of a product on Hopper, as the compiler schedules it.
#pragma once

#include "runtime/suggest/cost_model.h"

namespace iron::device::suggest {

/// `batch` products of (m, k) by (k, n), none of which is 0
struct ProductShape {
  double batch, m, n, k;
  RightLayout layout;
};

double hopper_matmul_cycles(const Hardware& hardware, const ProductShape& shape,
                            const TileSuggestion& tile);

}  // namespace iron::device::suggest
